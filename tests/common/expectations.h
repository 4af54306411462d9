// Assertions about schedules. A kernel is given by its name in the corpus, or by its text.
#pragma once

#include <gtest/gtest.h>

#include "codegen/tools.h"
#include "common/corpus.h"
#include "common/source_tree.h"
#include "common/trial.h"
#include "steps/interface.h"

namespace tw {

inline std::string text_of(const std::string& kernel) {
  return is_identifier(kernel) ? corpus_kernel(kernel) : kernel;
}

inline Program scheduled(const std::string& kernel, const std::string& schedule, const Sizes& fixed = {}) {
  return apply_schedule(specialize(kernel_from(text_of(kernel)), fixed), schedule_from(schedule));
}

/// Primes, one less and one more than common tiles, whole tiles, ones, and a zero in each place.
inline std::vector<Sample> awkward_samples(const Program& program) {
  const std::vector<std::vector<int64_t>> rows{{7, 17, 13}, {16, 8, 4}, {9, 3, 15}, {1, 1, 1},
                                               {0, 5, 2},   {5, 0, 2},  {2, 5, 0}};
  std::vector<Sample> samples;
  for (const std::vector<int64_t>& row : rows) {
    Sizes sizes;
    for (const Size& size : program.signature.sizes)
      sizes.emplace(size.name, size.fixed.value_or(row[sizes.size() % row.size()]));
    if (auto sample = sample_if_valid(program, sizes)) samples.push_back(std::move(*sample));
  }
  return samples;
}

/// The schedule is accepted, fits the targets and gives the kernel's results, with symbolic and fixed sizes.
inline testing::AssertionResult is_right(const std::string& kernel, const std::string& schedule,
                                         const Targets& targets = kEmulated, bool may_round = false) {
  const Program program = with_interface_of(kernel_from(text_of(kernel)), schedule_from(schedule));
  std::vector<Sample> samples = awkward_samples(program);
  if (may_round) std::ranges::for_each(samples, allow_rounding);
  if (samples.size() < 2) return testing::AssertionFailure() << "the kernel runs at too few sizes";
  const auto problem = [&](const Program& start, const std::vector<Sample>& chosen) {
    const Outcome outcome = try_out(start, schedule_from(schedule), chosen, targets);
    return outcome.refusal ? outcome.refusal->message() : outcome.fault + join(outcome.misfits, "\n");
  };
  std::string found = problem(program, samples);
  for (const Sample* sample : {&samples.front(), &samples[1], &samples.back()}) {
    if (found.empty()) found = problem(specialize(program, sample->input.sizes), {*sample});
  }
  return testing::AssertionResult(found.empty()) << schedule << "\n" << found;
}

/// The same, for steps that change how a softmax rounds.
inline testing::AssertionResult is_close(const std::string& kernel, const std::string& schedule) {
  return is_right(kernel, schedule, {"interp", "sim:sm_80", "sim:avx2"}, true);
}

/// The message, or "accepted".
inline std::string refusal_of(const std::string& kernel, const std::string& schedule,
                              const Sizes& fixed = {}) {
  const auto result = try_schedule(specialize(kernel_from(text_of(kernel)), fixed), schedule_from(schedule));
  const auto* refusal = std::get_if<Refusal>(&result);
  return refusal != nullptr ? refusal->message() : "accepted";
}

/// Compares with tests/golden/NAME.txt. With TILEWRIGHT_UPDATE_GOLDEN set, writes that file instead.
inline void expect_golden(const std::string& name, const std::string& text) {
  const auto path = source_tree() / "tests" / "golden" / (name + ".txt");
  if (environment("TILEWRIGHT_UPDATE_GOLDEN")) {
    std::filesystem::create_directories(path.parent_path());
    write_file(path, text);
  }
  EXPECT_EQ(text, read_file(path)) << "If the change is meant, run with TILEWRIGHT_UPDATE_GOLDEN=1.";
}

}  // namespace tw
