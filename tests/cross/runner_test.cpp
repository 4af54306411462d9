// Calls through a runner, from the library. tests/cli/test_runner.py has the kinds of runner and their
// failures.
#include "runtime/runner.h"

#include "codegen/modules.h"
#include "cross/machines.h"
#include "runtime/executable.h"

namespace tw {
namespace {

class Runner : public OnMachine {
 protected:
  void SetUp() override {
    OnMachine::SetUp();
    if (target.runner.empty()) target.runner = "env";  // on such a processor itself
  }
};

/// Adds 1 to each y[i].
Module increment(For::Sharing sharing) {
  Module module = empty_module("count", {{"n"}});
  add_array(module, "y", Type::I32, {var("n")}, true);
  module.signature.arrays.front().read = true;
  const Expr cell = load("y", Type::I32, {var("i")});
  For each = loop("i", var("n"), {Store{"y", {var("i")}, cell + integer(1, Type::I32)}});
  each.sharing = sharing;
  module.host = {each};
  return module;
}

TEST_P(Runner, ThreadsDoEachIterationOnce) {
  target.threads = 5;
  for (const For::Sharing sharing : {For::Sharing::Static, For::Sharing::Dynamic}) {
    testing::internal::CaptureStderr();
    const std::unique_ptr<Executable> executable = build_module(increment(sharing), target);
    EXPECT_EQ(testing::internal::GetCapturedStderr(), "") << "the toolchain has threads";
    for (const int64_t count : {1003, 0, 1, 3}) {
      std::vector<int32_t> y(count, 7);
      executable->run({.sizes = {count}, .arrays = {y.data()}}, nullptr);
      EXPECT_EQ(y, std::vector<int32_t>(count, 8));
    }
  }
}

TEST_P(Runner, ABurstIsTimedThereAndBringsNothingBack) {
  const std::unique_ptr<Executable> executable = build_module(doubling(), target);
  Floats x{1, 2};
  Floats y(2);
  const Arguments arguments{.sizes = {2}, .arrays = {x.data(), y.data()}};
  {
    RunnerBurst burst(100);
    executable->run(arguments, nullptr);
    EXPECT_GT(burst.seconds.value_or(0), 0);
    EXPECT_EQ(y, Floats(2));
  }
  x[1] = 5;
  executable->run(arguments, nullptr);
  EXPECT_EQ(y, (Floats{2, 10}));
}

INSTANTIATE_TEST_SUITE_P(, Runner, testing::Values("neon", "rvv"), machine_name);

}  // namespace
}  // namespace tw
