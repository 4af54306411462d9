// One case of the fuzzer: a kernel, its samples, and a schedule that grows by random steps.
#pragma once

#include <utility>

#include "common/corpus.h"
#include "fuzz/random_steps.h"
#include "fuzz/setting.h"
#include "runtime/libraries.h"
#include "steps/interface.h"
#include "support/process.h"

namespace tw {

using Kinds = std::vector<std::string_view>;

inline const Kinds kFixedSpellings{"split", "reorder", "parallel", "vectorize", "unroll"};
// The stages of a schedule for a GPU, as a person would write it.
inline const std::vector<Kinds> kGpuPhases{{"split", "split", "atomic"},
                                           {"split", "reorder"},
                                           {"reorder", "compute_at", "sink", "rfactor"},
                                           {"grid"},
                                           {"stage"},
                                           {"stage", "split", "storage"},
                                           {"bind", "bind", "parallel"},
                                           {"ring", "ring", "vectorize", "unroll"}};

inline const Kinds kMoves{"split", "reorder", "fuse",   "fission", "compute_at", "compute_at",
                          "sink",  "sink",    "inline", "extract", "rfactor"};

// But for those that change what a sample has to look like.
inline Kinds all_kinds() {
  Kinds kinds{"split", "split", "reorder", "stage", "stage"};
  for (const StepHelp& help : step_help()) {
    if (!is_for_tensor_cores(help.name) && !changes_interface({{std::string(help.name)}}))
      kinds.push_back(help.name);
  }
  return kinds;
}

inline bool is_a_limit_of_the_target(const std::string& message) {
  const std::vector<std::string> limits{"bytes of shared memory",
                                        "bytes of each thread's registers",
                                        "may be read by another",
                                        "used by several blocks or kernels",
                                        "a barrier",
                                        "whose length depends on data",
                                        "tensorized",
                                        "as it is stored",
                                        "tensor cores"};
  return std::ranges::any_of(
      limits, [&](const std::string& limit) { return message.find(limit) != std::string::npos; });
}

// A kernel, its samples, and a schedule that grows.
class Case {
 public:
  Case(std::string name, const Program& program, std::vector<Sample> samples, Dice& dice)
      : name_(std::move(name)), samples_(std::move(samples)), dice_(dice) {
    if (dice.one_in(3)) {
      samples_.erase(samples_.begin() + 1, samples_.end());
      fixed_ = samples_.front().input.sizes;
    }
    start_ = current_ = specialize(program, fixed_);
    options_.aligned_arguments = !dice.one_in(8);
  }

  [[nodiscard]] const Program& program() const { return current_; }
  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  [[nodiscard]] const std::vector<Step>& refused() const { return refused_; }
  [[nodiscard]] const std::vector<Sample>& samples() const { return samples_; }
  /// After `failure`: whether lowering found a target too small.
  [[nodiscard]] bool has_misfit() const { return has_misfit_; }

  /// The unscheduled kernel, as it has to be called under the schedule.
  [[nodiscard]] Program kernel() const { return with_interface_of(start_, schedule_); }
  void set_samples(std::vector<Sample> samples) { samples_ = std::move(samples); }

  // Keeps the step unless it is refused. One that breaks the compiler is kept, to be reported.
  bool offer(const Step& step) {
    if (broken_) return false;
    try {
      auto result = try_schedule(current_, {step});
      if (std::holds_alternative<Refusal>(result)) {
        refused_.push_back(step);
        return false;
      }
      current_ = std::get<Program>(std::move(result));
      verify(current_);
    } catch (const std::exception&) {
      broken_ = true;
    }
    schedule_.push_back(step);
    return true;
  }

  void grow(const Kinds& kinds, size_t steps) {
    for (size_t tries = 0, goal = schedule_.size() + steps; schedule_.size() < goal && tries < 6 * steps;
         ++tries) {
      const std::string_view kind = dice_.pick(kinds);
      for (int again = 0; again < 8 && !broken_ && !current_.body.empty(); ++again) {
        const Schedule written = schedule_from(StepWriter(current_, dice_).write(kind));
        if (!written.empty() && offer(written.front())) break;
      }
    }
  }

  // The smallest schedule that still fails, described; or nothing.
  std::string failure(const Targets& targets, bool must_fit = false) {
    const auto fault_of = [&](const Schedule& schedule) {
      const Outcome outcome = try_out(start_, schedule, samples_, targets, options_);
      has_misfit_ = !outcome.misfits.empty();
      for (const std::string& misfit : outcome.misfits) {
        if (must_fit || !is_a_limit_of_the_target(misfit)) return misfit;
      }
      return outcome.fault;
    };
    std::string fault = fault_of(schedule_);
    if (fault.empty()) return "";
    for (size_t before = SIZE_MAX; std::exchange(before, schedule_.size()) != schedule_.size();) {
      for (size_t dropped = schedule_.size(); dropped-- > 0;) {
        if (changes_interface(schedule_[dropped])) continue;
        Schedule shorter = schedule_;
        shorter.erase(shorter.begin() + static_cast<ptrdiff_t>(dropped));
        const std::string still = fault_of(shorter);
        if (still.empty()) continue;
        fault = still;
        schedule_ = std::move(shorter);
      }
    }
    return describe() + "\n" + fault;
  }

  [[nodiscard]] std::string describe() const {
    std::vector<std::string> steps;
    for (const Step& step : schedule_) steps.push_back(to_string(step));
    return fmt::format("{}{}{}: {}", name_, fixed_.empty() ? "" : " fixed at " + to_string(fixed_),
                       options_.aligned_arguments ? "" : ", unaligned", join(steps, "; "));
  }

 private:
  std::string name_;
  std::vector<Sample> samples_;
  Dice& dice_;
  Sizes fixed_;
  LowerOptions options_;
  Program start_;
  Program current_;
  Schedule schedule_;
  std::vector<Step> refused_;
  bool broken_ = false;
  bool has_misfit_ = false;
};

// The first sample is of a fair size, and the later ones are more and more degenerate.
inline std::vector<Sample> draw_samples(const Program& program, Dice& dice,
                                        const std::vector<int64_t>& fair) {
  constexpr size_t kMostTries = 200;
  const std::vector<std::vector<int64_t>> choices{
      fair, {1, 2, 3, 4, 5, 8, 9}, {0, 0, 1, 2, 3, 4, 5}, {-1, 0, 1, 3, 4}};
  std::vector<Sample> samples;
  for (size_t level = dice.one_in(8) ? 2 : 0;
       level < choices.size() || (samples.empty() && level < kMostTries); ++level) {
    Sizes sizes;
    for (const Size& size : program.signature.sizes)
      sizes[size.name] = size.fixed.value_or(dice.pick(choices[level % choices.size()]));
    if (auto sample = sample_if_valid(program, sizes)) samples.push_back(std::move(*sample));
  }
  return samples;
}

inline void grow_for_gpu(Case& drawn, Dice& dice) {
  for (const Kinds& phase : kGpuPhases) drawn.grow(phase, 1 + dice.below(2));
}

inline void grow_freely(Case& drawn, Dice& dice) {
  dice.one_in(2) ? drawn.grow(all_kinds(), 2 + dice.below(12)) : grow_for_gpu(drawn, dice);
}

// Drops a step, changes a number in one, or puts a random one before it.
inline void follow_loosely(Case& drawn, Schedule schedule, Dice& dice) {
  if (dice.one_in(3)) schedule.resize(dice.below(schedule.size() + 1));
  const size_t odds = dice.pick({4, 8, 16, 1000});
  for (Step& step : schedule) {
    const size_t change = dice.one_in(odds) ? dice.below(3) : SIZE_MAX;
    if (change == 0) continue;
    if (change == 1) drawn.grow(all_kinds(), 1);
    std::string& word = step.words[dice.below(step.words.size())];
    if (change == 2 && std::isdigit(word.front()) != 0) word = dice.pick({"1", "2", "3", "4", "8"});
    drawn.offer(step);
  }
  drawn.grow(all_kinds(), dice.below(3));
}

// Random kernels are exact, and so offer nothing to the steps for softmaxes.
inline Case draw_scheduled_softmax(Dice& dice) {
  const CorpusKernel kernel = dice.pick(softmax_corpus());
  const Program program = kernel_from(kernel.text);
  std::vector<Sample> samples = draw_samples(program, dice, {3, 4, 5, 7, 8, 9});
  std::ranges::for_each(samples, allow_rounding);
  Case drawn(kernel.name, program, std::move(samples), dice);
  if (dice.one_in(4)) drawn.grow(kMoves, 1);
  for (const char* kind : {"hoist", "factor", "online", "fold_scale"}) drawn.grow({kind}, 1);
  follow_loosely(
      drawn,
      schedule_from(
          "split i 4; reorder j0 i1; fission i1; trim j0; stage q at i0; stage k at j0; stage v at j0"),
      dice);
  drawn.grow({"trim", "fold_scale"}, 1);
  return drawn;
}

}  // namespace tw
