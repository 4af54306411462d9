// Hand-written schedules for each step and mark: they give the instructions that they ask for, the right
// result, and the same on machines that lack those instructions.
#include "tensor/schedules.h"

namespace tw {
namespace {

using Evidence = std::function<bool(const Kernel&)>;

template <typename Kind>
Evidence has(const std::function<bool(const Kind&)>& wanted = [](const Kind&) { return true; }) {
  return [=](const Kernel& kernel) { return count_of<Kind>(kernel.body, wanted) > 0; };
}

Evidence has_threads(int threads) {
  return [=](const Kernel& kernel) { return kernel.threads == threads; };
}

Evidence has_swizzles(const std::set<int>& wanted) {
  return [=](const Kernel& kernel) {
    std::set<int> swizzles;
    for (const TensorMap& map : kernel.maps) swizzles.insert(map.swizzle);
    return swizzles == wanted;
  };
}

Evidence has_barrier(Barrier::Scope scope) {
  return has<Barrier>([=](const Barrier& barrier) { return barrier.scope == scope; });
}

const Evidence kWgmma = has<MatrixMultiply>([](const MatrixMultiply& it) { return it.by_warp_group; });
const Evidence kMmaSync = has<MatrixMultiply>([](const MatrixMultiply& it) { return !it.by_warp_group; });
const Evidence kRowsFromRegisters =
    has<MatrixMultiply>([](const MatrixMultiply& it) { return it.by_warp_group && it.a.size() == 4; });
const Evidence kMulticast = has<TensorLoad>([](const TensorLoad& it) { return bool(it.ranks); });
const Evidence kIsPersistent = [](const Kernel& kernel) { return kernel.persistent; };
const Evidence kTurns = has<Barrier>([](const Barrier& barrier) { return !barrier.waits; });
// The first product is written out for the first iteration and for the loop, and the late one for the loop
// and for the last iteration.
const Evidence kLag = [](const Kernel& kernel) { return count_of<MatrixMultiply>(kernel.body) == 4; };

struct Example {
  std::string name;
  std::string schedule;
  std::vector<Evidence> on_hopper;
  Sizes sizes = mnl(72, 24, 56);
  std::string kernel = kProduct;
};

std::ostream& operator<<(std::ostream& out, const Example& example) {
  return out << example.schedule;
}

std::vector<Example> examples() {
  const std::string grid = "grid i0 j0; ";
  const std::string small = kSmall + grid + kSmallAtom;
  const std::string stored = "stage c at j0 as sc shared swizzle=64; tma sc; ";
  const std::string clustered =
      "split i 128 64 -> i0 i_block i1; split j 32 16 -> j0 j_block j1; split k 16\n"
      "reorder i0 j0 i_block j_block k0 i1 j1 k1; stage c at j_block as sums[i1,j1] register; " +
      operands(32, 32) + kSmallAtom + kTmaRings;
  return {
      {"wgmma_without_roles", small, {kWgmma, has_threads(128)}},
      {"wgmma_from_cp_async", small + "ring sa sb 3", {kWgmma, has<AsyncCopy>(), has_threads(128)}},
      {"role_of_threads",
       small + "role load sa sb registers=56; ring sa sb 2",
       {has<SignalHold>(), has_threads(256), std::not_fn(has<TensorLoad>())}},
      {"tma_without_rings", small + "tma sa sb", {has<TensorLoad>(), has_swizzles({32})}},
      {"tma_beside_threads",
       small + "tma sa; role load sb; ring sa sb 2",
       {has<TensorLoad>(), has<SignalHold>()}},
      {"rings_of_two_depths", small + "tma sa sb; ring sa 2; ring sb 3", {has<TensorLoad>()}},
      {"swizzle_of_64",
       staged(64, 32, 32) + grid + "tensorize c wgmma.m64n32k16; " + kTmaRings,
       {has_swizzles({64})}},
      {"several_panels",
       tiled(64, 32, 64) + kSums + operands(64, 32) + grid + "tensorize c wgmma.m64n32k16; " + kTmaRings,
       {has_swizzles({32, 64})}},
      {"several_slabs", staged(128, 16, 16) + grid + kSmallAtom + kTmaRings, {kWgmma, has_threads(256)}},
      {"column_warps",
       tiled(64, 32, 16) + kSums + operands(32, 32) + grid + "tensorize c wgmma.m64n16k16 column_warps=2",
       {kWgmma, has_threads(256)}},
      {"mma_sync",
       tiled(32, 32, 32) + kSums + "stage a at k0 shared pad=8; stage b at k0 shared pad=8; " + grid +
           "tensorize c mma.m16n8k16 row_warps=2 column_warps=2",
       {kMmaSync, has<MatrixLoad>(), has_threads(128)}},
      {"mma_sync_from_tma",
       kSmall + grid + "tensorize c mma.m16n8k16 row_warps=4; " + kTmaRings,
       {kMmaSync, has<TensorLoad>()}},
      {"too_few_warps_for_roles",
       kSmall + grid + "tensorize c mma.m16n8k16 row_warps=2; " + kTmaRings,
       {has<AsyncCopy>(), has_threads(64)}},
      {"rows_from_registers",
       kSmall + "stage sa at k0 in c as ra[i1,k1] register; " + grid + kSmallAtom + kTmaRings,
       {kRowsFromRegisters}},
      {"store_by_warps", small + stored, {has<TensorStore>(), has_barrier(Barrier::Scope::Warp)}},
      {"store_by_block",
       tiled(64, 32, 16) + kSums + operands(32, 32) + grid + "tensorize c wgmma.m64n16k16 column_warps=2; " +
           stored,
       {has<TensorStore>(), std::not_fn(has_barrier(Barrier::Scope::Warp))}},
      {"result_in_the_place_of_the_rings",
       small + kTmaRings + "stage c at j0 as sc shared",
       {has_barrier(Barrier::Scope::Named)}},
      {"persistent_cp_async",
       kSmall + "grid i0 j0 group=2 persistent; " + kSmallAtom + "ring sa sb 3",
       {kIsPersistent, has<AsyncCopy>()},
       mnl(136, 40, 40)},
      {"descending",
       kSmall + "grid i0 j0 persistent descending; " + kSmallAtom + kTmaRings + stored + "ring sc 2",
       {kIsPersistent, has<TensorStore>()},
       mnl(136, 40, 24)},
      {"cluster",
       clustered + "grid i0 j0; cluster i_block j_block",
       {kMulticast, [](const Kernel& kernel) { return kernel.cluster == 4; }},
       mnl(72, 40, 40)},
      {"two_products",
       kBothOnTensorCores,
       {kRowsFromRegisters, std::not_fn(kLag)},
       mnl(1, 3, 0),
       kTwoProducts},
      {"buffer_beside_a_load_without_ring",
       kBothStaged + "tma sb; storage w shared swizzle=32",
       {kWgmma},
       mnl(1, 3, 0),
       kTwoProducts},
      {"lag", kBothOnTensorCores + "lag o after s", {kLag, std::not_fn(kTurns)}, mnl(1, 4, 0), kTwoProducts},
      {"turns", kBothOnTensorCores + "turns s o", {kTurns}, mnl(1, 3, 0), kTwoProducts},
      {"lag_and_turns",
       kBothOnTensorCores + "lag o after s; turns s o",
       {kLag, kTurns},
       mnl(2, 3, 0),
       kTwoProducts},
      // Tensor cores give out all threads and lanes, so these marks change nothing.
      {"vectorized_rows", small + "vectorize i1 4", {kWgmma}},
      {"vectorized_columns", small + "vectorize j1 8", {kWgmma}},
      {"vectorized_around", small + "vectorize j0 2", {kWgmma}},
      {"parallel_tile", small + "parallel i1 j1", {kWgmma}},
      {"parallel_chunks",
       small + "split sums_out.j1 8 -> chunk j2; reorder chunk sums_out.i1; stage c at chunk shared; "
               "parallel chunk",
       {kWgmma}},
      {"grid_cut_by_a_buffer", small + "stage c at i0 shared", {kWgmma}},
  };
}

class HandWritten : public testing::TestWithParam<Example> {
 protected:
  const ByHand hand_{GetParam().kernel, GetParam().schedule, GetParam().sizes};
};

TEST_P(HandWritten, GivesItsInstructionsOnHopperOnly) {
  const Module module = hand_.lowered();
  ASSERT_EQ(module.kernels.size(), 1);
  for (size_t number = 0; number < GetParam().on_hopper.size(); ++number)
    EXPECT_TRUE(GetParam().on_hopper[number](module.kernels.front())) << number << " of\n"
                                                                      << to_string(module);

  const Kernel older = hand_.lowered("sim:sm_80").kernels.front();
  EXPECT_TRUE(kMmaSync(older));
  EXPECT_FALSE(kWgmma(older) || kTurns(older) || has<SignalWait>()(older));
  EXPECT_TRUE(older.maps.empty() && older.cluster == 1);
}

TEST_P(HandWritten, IsRightOnEachMachine) {
  EXPECT_TRUE(hand_.is_right_on({"sim:sm_90a", "sim:sm_80", "sim:avx2"}));
}

INSTANTIATE_TEST_SUITE_P(, HandWritten, testing::ValuesIn(examples()),
                         [](const auto& tested) { return tested.param.name; });

TEST(Tma, SuitsABlockWithoutBoundLoops) {
  const std::string schedule = staged(8, 16, 16) + "grid i0 j0; tma sa sb; rfactor c k0 heap";
  EXPECT_TRUE(ByHand(kProduct, schedule, mnl(8, 16, 32)).is_right_on({"sim:sm_90a"}));
}

TEST(Lag, SuitsLoopsOfAnyLength) {
  const Program kernel = kernel_from(kTwoProducts);
  std::vector<Sample> samples;
  for (const int64_t tiles : {0, 1, 2}) samples.emplace_back(kernel, Sizes{{"m", 1}, {"n", tiles}});
  const Outcome outcome = try_out(kernel, schedule_from(kBothOnTensorCores + "lag o after s; turns s o"),
                                  samples, {"sim:sm_90a"});
  EXPECT_FALSE(outcome.refusal);
  EXPECT_EQ(outcome.fault + join(outcome.misfits, "\n"), "");
}

TEST(Rewrites, MakeTheGoldenTrees) {
  const auto expect_tree = [](const std::string& step, const std::string& text, const std::string& schedule) {
    Program program = kernel_from(text);
    program.precision = Precision::Split;
    expect_golden("tensor/" + step, to_string(apply_schedule(program, schedule_from(schedule))));
  };
  expect_tree("narrow", kProductDomain + "arg b: f16\nc[i,j] = sum(k, (a[i,k] + 1)*b[k,j])",
              "extract c over i k as p; narrow p f16");
  expect_tree("split_operands", kF32Product, "split_operands c");
  expect_tree("speculate", kMaskedProduct, "speculate c_sum");
  expect_tree("marks", kTwoProducts, kBothOnTensorCores + "lag o after s; turns s o");
}

TEST(Rewrites, KeepTheResultsAtAwkwardSizes) {
  EXPECT_TRUE(is_right(kProductDomain + "arg b: f16\nc[i,j] = sum(k, (a[i,k] + 1)*b[k,j])",
                       "extract c over i k as p; narrow p f16"));
  EXPECT_TRUE(is_right(kProductDomain + "arg a: i8\nc[i,j] = sum(k, a[i,k]*b[k,j])",
                       "extract c over i k as p; narrow p bf16"));
  EXPECT_TRUE(is_right(kMaskedProduct, "speculate c_sum"));

  Program program = kernel_from(kF32Product);
  program.precision = Precision::Split;
  const Outcome outcome =
      try_out(program, schedule_from("split_operands c"), awkward_samples(program), kEmulated);
  EXPECT_FALSE(outcome.refusal);
  EXPECT_EQ(outcome.fault + join(outcome.misfits, "\n"), "");
}

}  // namespace
}  // namespace tw
