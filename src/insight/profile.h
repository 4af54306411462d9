// A variant's hardware counters, from Nsight Compute, beside what the statistics predict.
//
// Nsight Compute can only profile a process that it starts. So the problem and the schedule go into a
// directory, and it starts `tilewright profiled DIRECTORY`, which calls the variant once.
#pragma once

#include "tune/problem.h"

namespace tw::insight {

struct Counter {
  enum class Unit : uint8_t { Share, Seconds, BytesPerSecond, Ratio, Count };

  std::string_view key;
  std::string_view label;
  Unit unit = Unit::Count;
  double value = 0;
  std::optional<double> predicted;
};

struct KernelProfile {
  std::string name;
  int launches = 0;  // that the counters are averages of
  std::vector<Counter> counters;
};

struct Profile {
  std::string device;
  std::vector<KernelProfile> kernels;
};

/// Whether the target is CUDA and Nsight Compute is installed.
bool can_profile(const Target& target);
/// Throws an Error that says which of the two is not so.
void require_profiler(const Target& target);

/// `schedule` is the text of a .sched file. The running program has to be `tilewright`.
Profile profile(const tune::Problem& problem, const std::string& schedule);

/// What `tilewright profiled` does.
void run_for_profiler(const std::filesystem::path& directory);

}  // namespace tw::insight
