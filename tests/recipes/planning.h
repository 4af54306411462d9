// Plans a kernel, and tries the plan out.
#pragma once

#include "common/trial.h"
#include "ir/tree.h"
#include "recipes/kernels.h"
#include "recipes/plan.h"
#include "support/algorithm.h"

namespace tw {

struct Setting {
  std::string target;
  int threads = 1;
  Sizes fixed;  // those that the kernel lacks are ignored
  SizeHints hints;
  Knobs knobs;
  int multiprocessors = 0;  // if not 0, a GPU so small that small arrays fill it
};

inline Sizes sizes_of(const Program& program, Sizes sizes) {
  std::erase_if(sizes, [&](const auto& entry) {
    return std::ranges::count(program.signature.sizes, entry.first, &Size::name) == 0;
  });
  return sizes;
}

struct Planned {
  Program kernel;
  Target target;
  Plan plan;

  Planned(const Program& program, const Setting& setting)
      : kernel(specialize(program, sizes_of(program, setting.fixed))),
        target(setting.target.starts_with("cpu") ? resolve_target(setting.target)
                                                 : parse_target(setting.target)) {
    target.threads = setting.threads;
    if (setting.multiprocessors > 0) target.gpu.multiprocessors = setting.multiprocessors;
    plan = tw::plan(kernel, target, setting.hints, setting.knobs);
    verify(plan.program);
  }
  Planned(const std::string& text, const Setting& setting) : Planned(kernel_from(text), setting) {}

  [[nodiscard]] std::string text() const { return to_string(plan); }
  [[nodiscard]] Module lowered() const { return lower_verified(plan.program, target); }
  [[nodiscard]] Sample sample(const Sizes& sizes, bool rounds = false) const {
    Sample made{kernel, sizes_of(kernel, sizes)};
    if (rounds) allow_rounding(made);
    return made;
  }

  /// How many steps have all these words.
  [[nodiscard]] int64_t count(const std::vector<std::string>& words) const {
    return std::ranges::count_if(plan.schedule, [&](const Step& step) {
      return std::ranges::all_of(words, [&](const std::string& word) { return contains(step.words, word); });
    });
  }

  /// The reductions that sum in a tile of registers, from two or more staged operands.
  [[nodiscard]] int64_t tiled_reductions() const {
    const auto is_temporary = [&](const Expr& cell) { return plan.program.temporaries.contains(cell->name); };
    return std::ranges::count_if(sites_in(plan.program.body), [&](const Site& site) {
      const Statement& statement = *site.statement;
      const auto sums = plan.program.temporaries.find(statement.array);
      return statement.is_reduction() && sums != plan.program.temporaries.end() &&
             sums->second.memory == Memory::Register && sums->second.shape.size() >= 2 &&
             std::ranges::count_if(loads_in(statement.value), is_temporary) >= 2;
    });
  }

  /// Builds once, and compares with the interpreter at each of the sizes.
  [[nodiscard]] testing::AssertionResult is_right_at(const std::vector<Sizes>& all_sizes,
                                                     bool rounds = false) const {
    std::string place = "in lowering";
    try {
      const auto built = build_module(lowered(), target);
      for (const Sizes& sizes : all_sizes) {
        place = "with " + to_string(sizes);
        sample(sizes, rounds).check(kernel.signature, [&](const Arguments& arguments) {
          built->run(arguments, nullptr);
        });
      }
    } catch (const std::exception& error) {
      return testing::AssertionFailure()
             << "on " << to_string(target) << " " << place << ": " << error.what() << "\n"
             << text();
    }
    return testing::AssertionSuccess();
  }
};

inline Sizes mnl(int64_t m, int64_t n, int64_t l, int64_t p = 2, int64_t q = 3) {
  return {{"m", m}, {"n", n}, {"l", l}, {"p", p}, {"q", q}};
}

inline const auto kExampleName = [](const testing::TestParamInfo<Example>& info) { return info.param.name; };

}  // namespace tw
