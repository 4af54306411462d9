// Work that runs generated code or the simulator, and so may crash, hang or take much memory. Each errand
// gets a process of its own, `tilewright errand DIRECTORY`, which finds its question in that directory and
// leaves the answer there.
#pragma once

#include "tune/problem.h"

namespace tw::server {

struct Errand {
  enum class Kind : uint8_t {
    Yardstick,   // the kernel's work and the machine's peaks, as `figures_text` writes them
    Simulation,  // an outcome's name, and from the next line on its reason
    Statistics,  // the last three are JSON
    Accesses,
    Profile,
  };

  Kind kind = Kind::Yardstick;
  tune::Problem problem;
  std::string schedule;
  store::Statistics yardstick;
  double seconds = 0;  // that the schedule took, if it is to count for the peaks
};

class ErrandFailed : public Error {
 public:
  ErrandFailed(store::Outcome how, const std::string& reason) : Error(reason), outcome(how) {}

  store::Outcome outcome;
};

/// Nothing if `gives_up` says so first. Throws an ErrandFailed.
std::optional<std::string> run_errand(const std::filesystem::path& program, const Errand& errand,
                                      double time_limit, const std::function<bool()>& gives_up);

/// The other end. Its process, and all that it starts, ends as soon as its standard input does.
void serve_errand(const std::filesystem::path& directory);
std::string carry_out(const Errand& errand);

/// A name and a value on each line.
std::string figures_text(const store::Statistics& figures);
store::Statistics parse_figures(const std::string& text);

}  // namespace tw::server
