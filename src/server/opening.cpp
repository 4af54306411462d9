#include "server/opening.h"

#include <fstream>
#include <sstream>

#include "runtime/devices.h"
#include "server/examples.h"
#include "server/machine.h"
#include "store/study.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::server {
namespace {

bool is_study_file(const std::filesystem::path& file) {
  constexpr std::string_view kMagic = "SQLite format 3";
  if (file.extension() == ".study") return true;
  std::string start(kMagic.size(), ' ');
  if (std::error_code ignored; is_regular_file(file, ignored))
    std::ifstream(file).read(start.data(), kMagic.size());
  return start == kMagic;
}

void take_kernel_of(const std::filesystem::path& file, tune::Problem& problem) {
  const store::Kernel kernel = store::Study(file).kernel();
  problem.file_name = kernel.file_name;
  problem.text = kernel.text;
  std::istringstream items(kernel.types);
  for (std::string name, type; std::getline(items, name, '=') && std::getline(items, type, ',');) {
    if (!is_identifier(name) || !type_named(type))
      fail("the study {} has damaged types: {}", file.string(), kernel.types);
    problem.types[name] = *type_named(type);
  }
}

/// Nothing for another machine's. A study may come from anyone, so the command of its runner is never used.
std::optional<Target> same_machine(const store::Setting& setting) {
  try {
    const Target target =
        resolve_target(setting.target,
                       setting.threads > 0 ? std::optional(static_cast<int>(setting.threads)) : std::nullopt);
    const std::string device = why_not_timed(target) ? kSimulatorDevice : device_name(target);
    const bool is_same = setting.device == device || setting.device == kSimulatorDevice;
    return is_same ? std::optional(target) : std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// On another machine, a CPU's schedules stay on the CPU even if there is a GPU.
void resume_setting(const store::Setting& setting, const Preferences& preferences, tune::Problem& problem) {
  problem.numbers.merge(parse_numbers(setting.numbers));
  if (!preferences.precision) problem.precision = parse_precision(setting.precision);
  if (preferences.target || preferences.runner) return;
  const std::optional<Target> same = same_machine(setting);
  problem.target =
      to_string(same ? *same : resolve_target(setting.target.substr(0, setting.target.find(':'))));
  if (same && !preferences.threads) problem.threads = same->threads;
}

void take_example_sizes(tune::Problem& problem) {
  for (Example& example : examples_for(parse_target(problem.target))) {
    if (example.problem.text == problem.text) problem.numbers.merge(example.problem.numbers);
  }
}

}  // namespace

tune::Problem preferred_problem(const Preferences& preferences) {
  const Target target = resolve_target(
      preferences.runner ? preferences.target.value_or("cpu") : preferences.target, preferences.threads);
  return {.precision = preferences.precision.value_or(Precision::Default),
          .target = to_string(target),
          .threads = target.threads,
          .runner = preferences.runner.value_or("")};
}

Opening opening_for(const std::filesystem::path& file, const Preferences& preferences) {
  Opening opening{.problem = preferred_problem(preferences)};
  tune::Problem& problem = opening.problem;
  if (is_study_file(file)) {
    if (preferences.study && preferences.study != file)
      fail("{} is a study already, so --study has no use", file.string());
    take_kernel_of(file, problem);
    opening.study = file;
  } else {
    Source source = read_source(file);
    problem.file_name = source.name;
    problem.text = std::move(source.text);
    opening.study = preferences.study ? *preferences.study : default_study_file(problem);
  }
  const Signature signature = parse_problem(problem).signature;
  problem.numbers = preferences.numbers;
  given_sizes(signature, problem.numbers);
  if (std::error_code ignored; exists(opening.study, ignored)) {
    if (const auto setting = store::Study(opening.study, kernel_record(problem)).last_setting())
      resume_setting(*setting, preferences, problem);
  }
  take_example_sizes(problem);
  make_up_sizes(problem);
  settle_numbers(problem, signature);
  return opening;
}

}  // namespace tw::server
