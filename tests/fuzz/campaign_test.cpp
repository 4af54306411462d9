// Random steps on random kernels. Each schedule runs on the interpreter, a simulated GPU and a simulated CPU,
// and some on this processor too, and has to give what the unscheduled kernel does. docs/steps.md has the
// command for a long run.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <iostream>

#include "codegen/tools.h"
#include "fuzz/case.h"
#include "fuzz/random_kernels.h"
#include "session/checked.h"

namespace tw {
namespace {

using Counter = std::atomic<uint64_t>;

// In memory that all shards share.
struct Tally {
  static constexpr size_t kMostKinds = 64;
  static constexpr size_t kMostShards = 256;

  Counter started, kernels_drawn, accepted, on_cpu, automatic, failures;
  std::array<Counter, kMostKinds> steps_accepted, steps_refused;
  std::array<Counter, kMostShards> seeds_in_hand;
};

size_t kind_of(const Step& step) {
  static const std::vector<StepHelp> kinds = step_help();
  return std::ranges::find(kinds, step.words.front(), &StepHelp::name) - kinds.begin();
}

std::vector<Sample> samples_of(const Program& kernel, Dice& dice) {
  return draw_samples(kernel, dice, {3, 4, 5, 7, 8, 9, 11, 16, 17});
}

Case draw_kernel(Dice& dice, Tally& tally) {
  for (;;) {
    const std::string text = KernelWriter(dice).write();
    if (text.empty()) continue;
    ++tally.kernels_drawn;
    try {
      const Program kernel = kernel_from(text);
      std::vector<Sample> samples = samples_of(kernel, dice);
      if (!samples.empty()) return {"\n" + text, kernel, std::move(samples), dice};
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the tally counts it as drawn, and not as used
    } catch (const std::exception& error) {
      throw std::runtime_error(text + error.what());
    }
  }
}

Schedule automatic_schedule(const Program& program, const std::string& target, Dice& dice) {
  Target machine = parse_target(target);
  machine.threads = 4;
  SizeHints hints;
  for (const Size& size : program.signature.sizes) hints[size.name] = dice.pick({8, 40, 300, 2048, 1 << 16});
  return plan(program, machine, hints).schedule;
}

enum class Style : uint8_t { Automatic, NearlyAutomatic, FixedSpellings, Layouts, Free };

void grow_in_style(Case& drawn, Style style, const std::string& planned_for, Dice& dice) {
  switch (style) {
    case Style::Automatic:
      for (const Step& step : automatic_schedule(drawn.program(), planned_for, dice)) drawn.offer(step);
      if (!drawn.refused().empty()) fail("its own step `{}` is refused", to_string(drawn.refused().front()));
      break;
    case Style::NearlyAutomatic:
      follow_loosely(drawn, automatic_schedule(drawn.program(), planned_for, dice), dice);
      break;
    case Style::FixedSpellings: drawn.grow(kFixedSpellings, 1 + dice.below(7)); break;
    case Style::Layouts:
      drawn.grow({"split", "skew", "reverse", "reorder", "precompute", "precompute"}, 1 + dice.below(4));
      drawn.grow({"layout", "layout", "fix", "fix"}, 1 + dice.below(3));
      drawn.grow({"collapse"}, dice.below(2));
      drawn.grow(all_kinds(), dice.below(6));
      drawn.set_samples(samples_of(drawn.kernel(), dice));
      break;
    case Style::Free: grow_freely(drawn, dice); break;
  }
}

// The message of the Error, or nothing.
std::string fault_of(const std::function<void()>& run) {
  try {
    run();
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

Data with_a_wild_integer(Data data, const Signature& signature, Dice& dice) {
  const size_t number = dice.below(data.arrays.size());
  const ArrayArgument& array = signature.arrays[number];
  const int64_t elements = elements_of(array, data.sizes);
  if (elements == 0 || is_float(array.type)) return data;
  const auto place = static_cast<int64_t>(dice.below(elements));
  store_element(array.type, data.arrays[number].data(), place,
                from_double(dice.pick({-3, 18, 40}), array.type));
  return data;
}

// A checked build changes no result, and finds the faults that the interpreter does.
void run_checked(const Case& drawn, const std::string& target, Dice& dice) {
  constexpr int kSpoiledSamples = 8;
  const Program kernel = drawn.kernel();
  const Signature& signature = kernel.signature;
  Variant variant{.target = parse_target(target), .plan = {.program = drawn.program()}};
  add_checks(variant, kernel);
  verify(variant.inspector.value().program);
  const auto built = build(variant);
  for (const Sample& sample : drawn.samples())
    sample.check(signature, [&](const Arguments& arguments) { built->run(arguments, nullptr); });
  for (int count = 0; count < kSpoiledSamples; ++count) {
    const Data spoiled = with_a_wild_integer(drawn.samples().front().input, signature, dice);
    Data data = spoiled;
    const std::string wanted = fault_of([&] { interpret(kernel, data.arguments(signature)); });
    if (wanted.empty()) continue;
    data = spoiled;
    const std::string found = fault_of([&] { built->run(data.arguments(signature), nullptr); });
    if (found != wanted || data.arrays != spoiled.arrays)
      fail("the checks on {} say `{}`, not `{}`", target, found, wanted);
  }
}

// Gives a description of what went wrong, or nothing.
std::string run_schedule(uint64_t seed, bool on_cpu, Tally& tally) {
  Dice dice(seed);
  const bool is_softmax = dice.one_in(40);
  if (is_softmax) ++tally.kernels_drawn;
  Case drawn = is_softmax ? draw_scheduled_softmax(dice) : draw_kernel(dice, tally);
  Targets targets{"interp", dice.pick({"sim:sm_90a", "sim:sm_80", "sim:sm_75", "sim:gfx942"}),
                  dice.pick({"sim:avx2", "sim:avx512"})};
  const Style style =
      is_softmax
          ? Style::Free
          : dice.pick({Style::Automatic, Style::NearlyAutomatic, Style::FixedSpellings, Style::FixedSpellings,
                       Style::Layouts, Style::Free, Style::Free, Style::Free, Style::Free, Style::Free});
  const std::string planned_for = targets[1 + dice.below(2)];
  const bool is_automatic = style == Style::Automatic;
  try {
    grow_in_style(drawn, style, planned_for, dice);
    if (is_automatic) {
      targets = {"interp", planned_for};
      ++tally.automatic;
    }
    if (on_cpu && (!is_automatic || !parse_target(planned_for).is_gpu)) targets.emplace_back("cpu");
    for (const Step& step : drawn.schedule()) ++tally.steps_accepted.at(kind_of(step));
    for (const Step& step : drawn.refused()) ++tally.steps_refused.at(kind_of(step));

    std::string failure = drawn.failure(targets, is_automatic);
    if (!failure.empty() || drawn.has_misfit() || drawn.samples().empty()) return failure;
    if (dice.one_in(8)) run_checked(drawn, targets[1 + dice.below(is_automatic ? 1 : 2)], dice);
  } catch (const std::exception& error) {
    return drawn.describe() + "\n" + error.what();
  }
  ++tally.accepted;
  if (targets.back() == "cpu") ++tally.on_cpu;
  return "";
}

class Campaign : public CompilingTest {
 protected:
  void SetUp() override {
    void* memory = mmap(nullptr, sizeof(Tally), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ASSERT_NE(memory, MAP_FAILED);
    tally_ = new (memory) Tally{};
  }
  void TearDown() override { munmap(tally_, sizeof(Tally)); }

  void report(uint64_t seed, const std::string& failure) {
    ++tally_->failures;
    std::cout << fmt::format("seed {}: {}\n\n", seed, failure) << std::flush;
  }

  void run_shard(size_t shard) {
    for (uint64_t number = tally_->started++; number < schedules_; number = tally_->started++) {
      const uint64_t seed = tally_->seeds_in_hand.at(shard) = first_seed_ + number;
      // Spread evenly, and made up for where a schedule does not reach the processor.
      const bool on_cpu =
          tally_->on_cpu * schedules_ < std::min(number + number / 8 + 1, schedules_) * on_cpu_;
      try {
        if (const std::string failure = run_schedule(seed, on_cpu, *tally_); !failure.empty())
          report(seed, failure);
      } catch (const std::exception& error) {
        report(seed, error.what());
      }
    }
  }

  // Processes, so that a crash costs one schedule.
  void run_shards(size_t count) {
    std::map<pid_t, size_t> running;
    const auto start = [&](size_t shard) {
      std::cout.flush();
      const pid_t child = fork();
      ensure(child >= 0, "a shard cannot start");
      running[child] = shard;
      if (child != 0) return;
      run_shard(shard);
      _exit(0);
    };
    for (size_t shard = 0; shard < count; ++shard) start(shard);
    while (!running.empty()) {
      int status = 0;
      const size_t shard = running.extract(wait(&status)).mapped();
      if (status == 0) continue;
      report(tally_->seeds_in_hand.at(shard), fmt::format("the process ended with status {}", status));
      start(shard);
    }
  }

  [[nodiscard]] std::string summary() const {
    const auto share = [](uint64_t part, uint64_t whole) {
      return fmt::format("{} of {} ({:.1f}%)", part, whole,
                         100 * static_cast<double>(part) / static_cast<double>(whole));
    };
    std::string kinds;
    uint64_t accepted = 0;
    uint64_t offered = 0;
    for (const StepHelp& help : step_help()) {
      const size_t kind = kind_of({{std::string(help.name)}});
      const uint64_t count = tally_->steps_accepted.at(kind) + tally_->steps_refused.at(kind);
      if (count > 0)
        kinds += fmt::format("  {:<14} {}\n", help.name, share(tally_->steps_accepted.at(kind), count));
      accepted += tally_->steps_accepted.at(kind);
      offered += count;
    }
    return fmt::format(
        "kernels that the front end accepted: {}\nsteps accepted: {}\n{}"
        "schedules that fitted every target and were right: {}, {} of them on cpu too\n"
        "automatic schedules: {}\nfaults: {}\n",
        share(schedules_, tally_->kernels_drawn), share(accepted, offered), kinds,
        share(tally_->accepted, schedules_), tally_->on_cpu.load(), tally_->automatic.load(),
        tally_->failures.load());
  }

  uint64_t first_seed_ = setting("TILEWRIGHT_FUZZ_SEED", 1);
  uint64_t schedules_ = setting("TILEWRIGHT_FUZZ_SCHEDULES", 300);
  uint64_t on_cpu_ = setting("TILEWRIGHT_FUZZ_ON_CPU", 15);
  Tally* tally_ = nullptr;
};

TEST_F(Campaign, RandomStepsOnRandomKernels) {
  const size_t shards = setting("TILEWRIGHT_FUZZ_SHARDS", 1);
  ASSERT_LE(shards, Tally::kMostShards);
  shards > 1 ? run_shards(shards) : run_shard(0);
  std::cout << summary();
  EXPECT_EQ(tally_->failures, 0);
  EXPECT_GE(2 * tally_->accepted, schedules_) << "too few schedules were compared";
}

}  // namespace
}  // namespace tw
