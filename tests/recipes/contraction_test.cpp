// Every contraction gets the fast path, and gives the interpreter's result.
#include "codegen/tools.h"
#include "recipes/planning.h"

namespace tw {
namespace {

const Sizes kPrimes = mnl(37, 29, 43);
const std::vector<Sizes> kEdges{mnl(0, 3, 2), mnl(3, 0, 2), mnl(5, 3, 0), mnl(2, 3, 4, 0, 0),
                                mnl(1, 1, 1, 1, 1)};

// With small tiles, small arrays have several of each kind.
const Knobs kSmallCpuTiles{
    {"panel_rows", 12}, {"block_depth", 16}, {"tile_vectors", 1}, {"block_columns", 16}};

class Contractions : public CompilingTest, public testing::WithParamInterface<Example> {
 protected:
  static void check(const Setting& setting, const std::vector<Sizes>& sizes) {
    const Planned planned(GetParam().text, setting);
    EXPECT_EQ(planned.tiled_reductions(), GetParam().contractions) << setting.target << "\n"
                                                                   << planned.text();
    EXPECT_TRUE(planned.is_right_at(sizes));
  }
};

TEST_P(Contractions, OnASimulatedCpu) {
  check({"sim:avx512", 1, kPrimes}, {kPrimes});
  check({.target = "sim:avx2", .threads = 3, .knobs = kSmallCpuTiles}, concat(kEdges, {mnl(29, 19, 23)}));
}

TEST_P(Contractions, OnASimulatedGpu) {
  check({"sim:sm_90a", 1, kPrimes}, {kPrimes});
  check({.target = "sim:sm_80", .hints = mnl(64, 64, 64)}, concat(kEdges, {mnl(19, 36, 12)}));
}

TEST_P(Contractions, LowerAtLargeSizes) {
  for (const Setting& setting : {Setting{"sim:sm_75"}, Setting{"sim:sm_90a", 1, mnl(4096, 4096, 4096)},
                                 Setting{"sim:portable", 8, mnl(1000, 1208, 904)}}) {
    check(setting, {});
  }
}

INSTANTIATE_TEST_SUITE_P(Recipes, Contractions, testing::ValuesIn(concat(kLayouts, kContractions)),
                         kExampleName);

using Products = CompilingTest;

TEST_F(Products, LargeGpuTilesAreRightAtSmallSizes) {
  for (const Example& example : kLayouts) {
    for (const char* target : {"sim:sm_90a", "sim:sm_75"})
      EXPECT_TRUE(Planned(example.text, {target}).is_right_at({mnl(132, 20, 36), mnl(7, 131, 67)}));
  }
}

TEST_F(Products, CompiledCodeIsRight) {
  const std::vector<std::string> chosen{"nn",      "tt",   "batch_last",     "convolution",
                                        "i32",     "bf16", "both_prologues", "other_result_types",
                                        "max_plus"};
  for (const Example& example : concat(kLayouts, kContractions)) {
    if (!contains(chosen, example.name)) continue;
    EXPECT_TRUE(Planned(example.text, {"cpu", 3}).is_right_at(concat(kEdges, {kPrimes, mnl(7, 19, 523)})));
  }
  const Sizes ragged = mnl(101, 67, 521);
  EXPECT_TRUE(Planned(kDenseLayer, {"cpu:portable", 2, ragged}).is_right_at({ragged}));
  EXPECT_TRUE(Planned(kMatmul + "\narg a, b: f64", {"cpu", 1, ragged}).is_right_at({ragged}));
}

TEST_F(Products, LittleReuseGetsThePlainRecipeAndAReason) {
  const std::vector<std::pair<Sizes, std::string>> cases{
      {mnl(1, 300, 70), "it has only 1 row"},
      {mnl(300, 2, 70), "it has only 2 columns"},
      {mnl(40, 50, 2), "it has only 2 terms"},
      {mnl(0, 50, 50), "it has only 1 row"},
      {mnl(6, 8, 5, 300), "6 x 8 elements are too few"},
  };
  for (const auto& [sizes, reason] : cases) {
    for (const char* target : {"sim:avx2", "sim:sm_80"}) {
      const Planned planned(kBatched, {target, 4, sizes});
      EXPECT_EQ(planned.tiled_reductions(), 0);
      EXPECT_TRUE(has_text(planned.text(), reason));
      EXPECT_TRUE(planned.is_right_at({sizes}));
    }
  }
}

TEST_F(Products, AShortAxisBesideALongOneIsStillTiled) {
  const std::string shared_weights = kEijk + "c[e,i,j] = sum(k, a[e,i,k]*b[k,j])";
  for (const char* target : {"sim:avx2", "sim:sm_80"})
    EXPECT_EQ(Planned(shared_weights, {target, 1, mnl(1, 64, 64, 1000)}).tiled_reductions(), 1);
}

TEST_F(Products, AnEpilogueNeedsNoSecondPass) {
  for (const Sizes& sizes : {mnl(256, 256, 256), mnl(4096, 4096, 4096), Sizes{}}) {
    for (const char* target : {"sim:avx2", "sim:sm_90a"})
      EXPECT_EQ(Planned(kDenseLayer, {target, 4, sizes}).plan.program.body.size(), 1) << target;
  }
}

}  // namespace
}  // namespace tw
