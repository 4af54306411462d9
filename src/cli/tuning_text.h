// What `tune` says to a person.
#pragma once

#include "cli/job.h"
#include "tune/tuner.h"

namespace tw::cli {

/// On stderr: one line that is redrawn on a terminal, and elsewhere a new one every few seconds.
class ProgressLine {
 public:
  explicit ProgressLine(double budget);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(const tune::Progress& progress);

 private:
  double budget_;
  bool is_terminal_;
  double next_time_ = 0;
};

/// The winner as a .sched file, with the figures as comments. `report` has a podium.
std::string describe_tuning(const Job& job, const tune::Report& report, const std::filesystem::path& study);

/// The model's best source, under a comment that says what is known of it.
std::string describe_rewritten(const Job& job, const tune::Finalist& champion);

}  // namespace tw::cli
