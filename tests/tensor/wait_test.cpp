// Each wait, fence and barrier of a kernel for Hopper is needed, and the simulator sees when one is missing.
#include "lower/blocks.h"
#include "tensor/schedules.h"

namespace tw {
namespace {

bool orders(const Instruction& instruction, const Kernel& kernel) {
  if (const auto* fence = instruction.as<Fence>()) {
    // A simulated kernel never starts early, and only other blocks could see its signals too soon.
    return fence->kind != Fence::Kind::Kernels && (fence->kind != Fence::Kind::Signals || kernel.cluster > 1);
  }
  return instruction.as<Barrier>() != nullptr || instruction.as<AsyncWait>() != nullptr ||
         instruction.as<SignalWait>() != nullptr || instruction.as<SignalHold>() != nullptr;
}

std::optional<Instruction> delete_wait(Kernel& kernel, int number) {
  std::optional<Instruction> deleted;
  lowering::rewrite(kernel.body, [&](Instruction instruction) -> Block {
    if (!orders(instruction, kernel) || number-- != 0) return {std::move(instruction)};
    deleted = std::move(instruction);
    return {};
  });
  return deleted;
}

bool is_faulty(const Module& module, Data data) {
  try {
    simulate(module, data.arguments(module.signature));
    return false;
  } catch (const SimulationFault&) {
    return true;
  }
}

// Except for the `spare` fences.
void expect_every_wait_is_needed(const std::string& kernel, const std::string& schedule, const Sizes& sizes,
                                 const std::vector<Fence::Kind>& spare = {}) {
  const ByHand hand(kernel, schedule, sizes);
  const Module whole = hand.lowered();
  const Sample sample = hand.sample();
  sample.check(whole.signature, [&](const Arguments& arguments) { simulate(whole, arguments); });
  std::vector<Fence::Kind> unmissed;
  int number = 0;
  for (Module module = whole; const auto deleted = delete_wait(module.kernels.front(), number);
       module = whole) {
    if (!is_faulty(module, sample.input)) {
      ASSERT_NE(deleted->as<Fence>(), nullptr) << "wait " << number << " of\n" << to_string(whole);
      unmissed.push_back(deleted->as<Fence>()->kind);
    }
    ++number;
  }
  EXPECT_GT(number, 2);
  EXPECT_EQ(unmissed, spare) << to_string(whole);
}

// The sizes make each block take several tiles, and use each slot of its rings again.
const std::string kPersistent = "grid i0 j0 persistent; ";
const Sizes kSizes = mnl(64, 144, 48);

TEST(Waits, OfTmaLoadsAndStoresByWarps) {
  expect_every_wait_is_needed(
      kProduct,
      kSmall + kPersistent + kSmallAtom + kTmaRings + "stage c at j0 as sc shared swizzle=64; tma sc",
      kSizes);
}

TEST(Waits, OfStoresByBlocks) {
  expect_every_wait_is_needed(kProduct,
                              tiled(64, 32, 16) + kSums + operands(32, 32) + kPersistent +
                                  "tensorize c wgmma.m64n16k16 column_warps=2; " + kTmaRings +
                                  "stage c at j0 as sc shared swizzle=64; tma sc",
                              mnl(64, 160, 32));
}

TEST(Waits, OfALoaderWhoseThreadsCopy) {
  expect_every_wait_is_needed(kProduct, kSmall + kPersistent + kSmallAtom + "role load sa sb; ring sa sb 2",
                              kSizes);
}

TEST(Waits, OfWgmmaWithoutRoles) {
  // Each barrier has a fence, also the one that only keeps the next fill from starting too soon.
  expect_every_wait_is_needed(kProduct, kSmall + "grid i0 j0; " + kSmallAtom, mnl(64, 16, 48),
                              {Fence::Kind::Proxy});
}

TEST(Waits, OfAClusterThatSharesItsLoads) {
  expect_every_wait_is_needed(
      kProduct,
      "split i 64; split j 32 16 -> j0 j_block j1; split k 16; reorder i0 j0 j_block k0 i1 j1 k1\n"
      "stage c at j_block as sums[i1,j1] register; " +
          operands(32, 32) + kSmallAtom + kTmaRings + "grid i0 j0; cluster j_block",
      mnl(64, 32, 64));
}

TEST(Waits, OfALateProduct) {
  // Each product has a fence, also one that follows another at once.
  expect_every_wait_is_needed(kTwoProducts, kBothOnTensorCores + "grid g persistent; lag o after s",
                              mnl(5, 3, 0), {Fence::Kind::Matrix});
}

}  // namespace
}  // namespace tw
