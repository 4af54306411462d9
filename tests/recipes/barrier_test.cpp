// Each barrier and wait in the recipes' own kernels is needed, and the simulator sees when one is missing.
#include "recipes/planning.h"

namespace tw {
namespace {

// Counts `skipped` down over the barriers and waits, and deletes the one at which it is 0.
void delete_wait(Block& block, int& skipped) {
  for (auto instruction = block.begin(); instruction != block.end(); ++instruction) {
    if (auto* loop = instruction->as<For>()) delete_wait(loop->body, skipped);
    if (auto* branch = instruction->as<If>()) {
      delete_wait(branch->then, skipped);
      delete_wait(branch->otherwise, skipped);
    }
    if ((instruction->as<Barrier>() != nullptr || instruction->as<AsyncWait>() != nullptr) &&
        skipped-- == 0) {
      block.erase(instruction);
      return;
    }
  }
}

void expect_every_wait_is_needed(const std::string& text, const Setting& setting) {
  const Planned planned(text, setting);
  Module whole = planned.lowered();
  // A kernel that has no further use for shared memory waits for its last copies only to leave none behind.
  Block& body = whole.kernels.front().body;
  if (std::ranges::none_of(body, [](const Instruction& instruction) { return instruction.as<Barrier>(); }))
    std::erase_if(body, [](const Instruction& instruction) { return instruction.as<AsyncWait>(); });
  const Sample sample = planned.sample(setting.fixed);
  ASSERT_TRUE(planned.is_right_at({setting.fixed}));
  for (int number = 0;; ++number) {
    Module module = whole;
    int skipped = number;
    for (Kernel& kernel : module.kernels) delete_wait(kernel.body, skipped);
    if (skipped >= 0) {
      EXPECT_GT(number, 0);
      return;
    }
    Data data = sample.input;
    EXPECT_THROW(simulate(module, data.arguments(module.signature)), SimulationFault)
        << "wait " << number << " of\n"
        << to_string(whole);
  }
}

TEST(Barriers, EachOneOfAProductIsNeeded) {
  // Deep enough that each slot of the ring is used again.
  const Knobs small{{"thread_rows", 4}, {"thread_columns", 4}, {"thread_depth", 8}};
  const auto with = [&](Knobs knobs) {
    knobs.insert(small.begin(), small.end());
    return knobs;
  };
  for (const char* target : {"sim:sm_90a", "sim:sm_75"}) {
    expect_every_wait_is_needed(kMatmul, {target, 1, mnl(32, 64, 64), {}, with({{"groups", 1}})});
    expect_every_wait_is_needed(kDenseLayer, {target, 1, mnl(16, 32, 256), {}, with({{"groups", 4}})});
    expect_every_wait_is_needed(kLayouts[1].text, {target, 1, mnl(19, 23, 601)});
  }
}

TEST(Barriers, EachOneOfAReductionIsNeeded) {
  expect_every_wait_is_needed(kIj + "y[i] = sum(j, a[i,j]*x[j])", {"sim:sm_80", 1, mnl(2, 5000, 1)});
}

}  // namespace
}  // namespace tw
