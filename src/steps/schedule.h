// Schedules: lists of steps, each proved legal or refused. docs/steps.md describes them.
#pragma once

#include "ir/program.h"

namespace tw {

/// One line of a schedule, as words: {"split", "i", "4"}.
struct Step {
  std::vector<std::string> words;
  std::string comment;  // printed on a line above it
  Position origin;
};

using Schedule = std::vector<Step>;

/// Splits the text into steps and words; their meaning is checked when they are applied.
Schedule parse_schedule(const Source& source);
std::string to_string(const Step& step);
/// As a .sched file.
std::string to_string(const Schedule& schedule);

struct Refusal {
  int number = 0;  // of the step in its schedule, from 1
  Step step;
  std::string reason;  // with a concrete instance, where there is one
  std::string remedy;

  /// "step 4, parallel k0: iterations k0=0 and k0=1 both ...", then the remedy on a line of its own.
  [[nodiscard]] std::string message() const;
};

std::variant<Program, Refusal> try_schedule(Program program, const Schedule& schedule);

/// Throws a refusal as an Error, which points into `source` if the schedule came from one.
Program apply_schedule(Program program, const Schedule& schedule, const Source* source = nullptr);

struct StepHelp {
  std::string_view name;
  std::string_view usage;
  std::string_view summary;
};

/// Every step, from the table that `try_schedule` uses.
std::vector<StepHelp> step_help();

}  // namespace tw
