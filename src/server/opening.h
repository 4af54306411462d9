// From a command line to a kernel at some sizes, and its study. What the command line leaves open is as it
// was when the study was last used, so that reopening shows the same tree with the same times.
#pragma once

#include "server/numbers.h"
#include "tune/model_options.h"

namespace tw::server {

struct Preferences {
  std::filesystem::path program;  // `tilewright`, which is also the worker
  std::string version;
  Numbers numbers;
  std::optional<std::string> target;
  std::optional<std::string> runner;
  std::optional<Precision> precision;
  std::optional<int> threads;
  std::optional<std::filesystem::path> study;
  tune::ModelOptions model;
  double trial_limit = 10;  // seconds
};

struct Opening {
  tune::Problem problem;
  std::filesystem::path study;
};

/// With no kernel yet: only the target, the threads, the runner and the precision.
tune::Problem preferred_problem(const Preferences& preferences);

/// `file` is a kernel or a study. Throws an Error.
Opening opening_for(const std::filesystem::path& file, const Preferences& preferences);

/// The device in the settings of a target that is only simulated.
constexpr const char* kSimulatorDevice = "simulator";

}  // namespace tw::server
