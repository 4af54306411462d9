// Maps, stencils, transposes, rows and scatters get their recipes, which are right and move few bytes.
#include "codegen/tools.h"
#include "common/expectations.h"
#include "lower/blocks.h"
#include "recipes/sweeps.h"

namespace tw {
namespace {

Setting small(const std::string& target, const Sizes& fixed, const SizeHints& hints = {}) {
  return {.target = target, .threads = 2, .fixed = fixed, .hints = hints, .multiprocessors = 1};
}

class Sweeps : public testing::TestWithParam<SweepCase> {};

TEST_P(Sweeps, GetTheirRecipes) {
  const SweepCase& tested = GetParam();
  EXPECT_TRUE(
      has_text(Planned(tested.text, small("sim:sm_90a", tested.sizes.front())).text(), tested.on_gpu));
  EXPECT_TRUE(has_text(Planned(tested.text, small("sim:avx2", tested.sizes.front())).text(), tested.on_cpu));
}

TEST_P(Sweeps, AgreeWithTheInterpreter) {
  const SweepCase& tested = GetParam();
  for (const Sizes& sizes : tested.sizes) {
    for (const char* target : {"sim:sm_90a", "sim:avx2"})
      EXPECT_TRUE(Planned(tested.text, small(target, sizes)).is_right_at({sizes}, tested.rounds));
  }
  // Waves of 64 lanes, no shuffles at all, and sizes that are only guessed.
  const Sizes& sizes = tested.sizes.front();
  for (const char* target : {"sim:gfx942", "sim:opencl", "sim:avx512"}) {
    EXPECT_TRUE(Planned(tested.text, small(target, {}, sizes))
                    .is_right_at({sizes, mnl(5, 7, 3), mnl(1, 1, 1, 1, 1)}, tested.rounds));
  }
}

INSTANTIATE_TEST_SUITE_P(Recipes, Sweeps, testing::ValuesIn(kSweeps), kSweepName);

const std::string& sweep_text(const std::string& name) {
  return std::ranges::find(kSweeps, name, &SweepCase::name)->text;
}

// The lanes of each load of the array, in all kernels.
std::vector<int> loads_of(const Module& module, const std::string& array) {
  std::vector<int> lanes;
  for (const Kernel& kernel : module.kernels) {
    visit(kernel.body, [&](const Instruction& instruction) {
      for (const Expr& expr : expressions_of(instruction)) {
        for (const Expr& cell : loads_in(expr)) {
          if (cell->name == array) lanes.push_back(cell->lanes);
        }
      }
    });
  }
  return lanes;
}

TEST(SweepRecipes, FuseAChainIntoOneKernelWithNoScratchMemory) {
  for (const char* name : {"chain", "two_results", "blur", "softmax", "layer_norm"}) {
    for (const Sizes& fixed : {mnl(4096, 4096, 1), Sizes{}}) {
      const Module module = Planned(sweep_text(name), {"sim:sm_90a", 1, fixed}).lowered();
      EXPECT_TRUE(is_integer(module.workspace_bytes, 0)) << name;
      if (!fixed.empty()) EXPECT_EQ(module.kernels.size(), 1) << name;
    }
  }
}

TEST(SweepRecipes, ReadARowOnceInWideLoads) {
  for (const char* name : {"softmax", "layer_norm"}) {
    for (const int64_t length : {128, 1000, 4096, 32768, 50000, 65536, 151936}) {
      const Module module = Planned(sweep_text(name), {"sim:sm_90a", 1, mnl(8191, length, 1)}).lowered();
      EXPECT_EQ(loads_of(module, "x"), std::vector{4}) << name << " " << length;
    }
  }
}

TEST(SweepRecipes, NeedNoBarrierForRowsThatAWarpHolds) {
  const Module module = Planned(kSoftmax, {"sim:sm_90a", 1, mnl(1 << 16, 1000, 1)}).lowered();
  EXPECT_FALSE(lowering::has_instruction(module.kernels.at(0).body, [](const Instruction& instruction) {
    return instruction.as<Barrier>() != nullptr;
  }));
}

TEST(SweepRecipes, KeepALongRowInTheRegistersOfACluster) {
  const Sizes sizes = mnl(2, 52001, 1);
  const Planned planned(kExactPasses, {"sim:sm_90a", 1, sizes});
  EXPECT_EQ(planned.lowered().kernels.at(0).cluster, 4) << planned.text();
  EXPECT_TRUE(planned.is_right_at({sizes}));
  EXPECT_EQ(Planned(kExactPasses, {"sim:sm_80", 1, sizes}).lowered().kernels.at(0).cluster, 1);
}

TEST(SweepRecipes, ReadARowTwiceThatIsTooLongToKeep) {
  // In f32, the interpreter's own sum of so many terms is too far off.
  const std::string logarithms =
      "domain {[i,j]: 0<=i<m and 0<=j<n}\narg x: f64\n<> top[i] = max(j, x[i,j])\n"
      "<> total[i] = log(sum(j, exp(x[i,j] - top[i])))\ny[i,j] = x[i,j] - top[i] - total[i]";
  for (const std::string& text : {kSoftmax, logarithms}) {
    for (const int64_t length : {52001, 52400}) {
      const Sizes sizes = mnl(2, length, 1);
      const Planned planned(text, small("sim:sm_80", sizes));
      EXPECT_EQ(planned.count({"online"}), 1) << planned.text();
      EXPECT_TRUE(planned.is_right_at({sizes}, true));
      EXPECT_EQ(Planned(text, small("sim:sm_90a", sizes)).count({"online"}), 0) << "a cluster keeps it";
    }
  }
}

TEST(SweepRecipes, LeaveOtherLongRowsToThePlainRecipe) {
  const Sizes sizes = mnl(512, 65536, 1);
  const std::string columns =
      "domain {[i,j]: 0<=i<m and 0<=j<n}\n<> top[i] = max(j, x[j,i])\n"
      "<> total[i] = sum(j, exp(x[j,i] - top[i]))\ny[j,i] = exp(x[j,i] - top[i]) / total[i]";
  EXPECT_EQ(Planned(kSoftmax, {"sim:sm_80", 1, sizes}).count({"online"}), 1);
  EXPECT_EQ(Planned(columns, {"sim:sm_80", 1, sizes}).count({"online"}), 0);
  EXPECT_EQ(Planned(kSoftmax, {"sim:sm_80", 1, sizes, {}, {{"row_threads", 256}}}).count({"online"}), 0);
  EXPECT_EQ(
      Planned(kSoftmax + "\narg x, y: bf16", {"sim:sm_80", 1, sizes}).count({"stage", "x_row", "shared"}), 1);
}

TEST(SweepRecipes, KeepALongRowInSharedMemoryOrReadItAgain) {
  for (const int64_t home : {0, 1, 2}) {
    const Sizes sizes = mnl(3, 2100, 1);
    const Planned planned(kSoftmax, {"sim:sm_90a", 1, sizes, {}, {{"keep_row", home}, {"row_threads", 96}}});
    EXPECT_EQ(planned.count({"stage", "x_row", "shared"}), home == 2 ? 1 : 0);
    EXPECT_TRUE(planned.is_right_at({sizes}, true));
  }
}

TEST(SweepRecipes, BlockAndStreamOnlyWhatOutgrowsTheCaches) {
  const Planned large(kSevenPoints, {"sim:avx2", 4, {}, mnl(512, 512, 512)});
  EXPECT_EQ(large.count({"split", "j_strip"}) + large.count({"stream"}), 2) << large.text();
  EXPECT_TRUE(large.is_right_at({mnl(3, 70, 21)}));
  const Planned little(kSevenPoints, {"sim:avx2", 4, mnl(32, 32, 32)});
  EXPECT_EQ(little.count({"split", "j_strip"}) + little.count({"stream"}), 0) << little.text();
}

TEST(SweepRecipes, LineTheirTilesUpWithTheResult) {
  for (const auto& [target, word] : {std::pair{"sim:sm_90a", "lead=1"}, {"sim:avx2", "stream"}}) {
    const Planned planned(sweep_text("interior"), {target, 2, {}, mnl(8192, 8192, 1)});
    EXPECT_EQ(planned.count({word}), 1) << planned.text();
    EXPECT_TRUE(planned.is_right_at({mnl(11, 24, 1), mnl(4, 301, 1), mnl(3, 3, 1), mnl(2, 0, 1)}));
  }
}

TEST(SweepRecipes, LeaveASparseScatterToOneOfFewThreads) {
  const Sizes sparse = mnl(1 << 20, 1, 1 << 24);
  EXPECT_EQ(Planned(sweep_text("histogram"), {"sim:avx2", 2, sparse}).count({"parallel"}), 0);
  const Planned many(sweep_text("histogram"), {"sim:avx2", 16, {}, sparse});
  EXPECT_TRUE(has_text(many.text(), "atomic updates of total, threads over i"));
  EXPECT_TRUE(many.is_right_at({mnl(1001, 1, 7)}));
}

TEST(SweepRecipes, AskForTheNumberOfFewBins) {
  const auto wishes = [](int64_t bins) {
    return Planned(sweep_text("histogram"), {"sim:sm_90a", 1, {}, mnl(1 << 20, 1, bins)}).plan.sizes_to_fix;
  };
  EXPECT_EQ(wishes(256), std::set<std::string>{"l"});
  EXPECT_TRUE(wishes(1 << 20).empty());
}

TEST(SweepRecipes, FillTheDeviceWithAFewLongRows) {
  const std::string transposed_filter =
      "domain {[e,i,r]: 0<=e<m and 0<=i<n and 0<=r<3}\ny[e,2*i+r] += x[e,i]*w[r]";
  for (const std::string& text :
       {kSoftmax, sweep_text("layer_norm"), kIj + "s = sum((i,j), x[i,j])", transposed_filter}) {
    const Sizes large = mnl(3, 1 << 24, 1);
    const Module module = Planned(text, {"sim:sm_90a", 1, large}).lowered();
    int64_t most_blocks = 0;
    visit(module.host, [&](const Instruction& instruction) {
      if (const auto* launch = instruction.as<Launch>())
        most_blocks = std::max(most_blocks, launch->blocks->integer);
    });
    EXPECT_GE(most_blocks, 512) << text;
    for (const char* target : {"sim:sm_90a", "sim:avx2"})
      EXPECT_TRUE(Planned(text, {target, 8, {}, large}).is_right_at({mnl(2, 301, 1)}, true));
  }
}

TEST(SweepRecipes, PartThePassesOfLongRowsInsideATimeLoop) {
  const std::string text =
      kIj +
      "domain {[t]: 0<=t<l}\ndomain {[k]: 0<=k<n}\nfor t, i\n<> w[j] = exp(x[t,i,j]) {id=w, dep=*}\n"
      "<> total = sum(j, w[j])\nx[t+1,i,k] = w[k]/total\nend";
  for (const char* target : {"sim:sm_90a", "sim:avx2"})
    EXPECT_TRUE(Planned(text, {target, 8, {}, mnl(2, 1 << 22, 3)}).is_right_at({mnl(2, 37, 3)}, true));
}

TEST(SweepRecipes, MakeNoArrayOfAllPairs) {
  const std::string forces =
      "domain {[i,j,d,e]: 0<=i,j<m and 0<=d,e<3}\nfor i, j\n<> r = sum(d, (x[i,d] - x[j,d])**2) + 1\n"
      "f[i,e] += (x[j,e] - x[i,e])/r\nend";
  const std::string reactions =
      forces.substr(0, forces.rfind("\nend")) + " {id=a}\nf[j,e] -= (x[j,e] - x[i,e])/r {dep=a}\nend";
  for (const std::string& text : {forces, reactions}) {
    for (const char* target : {"sim:sm_90a", "sim:avx2"})
      EXPECT_LT(as_integer(Planned(text, {target, 4, mnl(100000, 1, 1)}).lowered().workspace_bytes), 1 << 26);
  }
}

TEST(SweepRecipes, SayWhyAKnobDoesNotSuit) {
  try {
    const Planned planned(sweep_text("chain"), {"sim:sm_90a", 1, {}, {}, {{"vector", 3}}});
    FAIL() << planned.text();
  } catch (const Error& error) {
    EXPECT_TRUE(has_text(error.what(), "the knobs do not suit a map: `vectorize"));
  }
}

TEST(SweepRecipes, StoreNoWindowsOfAConvolution) {
  const Module module =
      Planned(sweep_text("convolution"), {"sim:sm_90a", 1, mnl(28, 28, 128, 64, 128)}).lowered();
  EXPECT_EQ(as_integer(module.workspace_bytes), 128 * 128 * 9 * 4) << "only the filters are copied";
}

using CompiledSweeps = CompilingTest;

TEST_F(CompiledSweeps, DoNotSpillTheAddressesOfAConvolutionsWindows) {
  const std::string text =
      "domain {[b,y,x,f,r,s,c]: 0<=b<64 and 0<=y,x<m and 0<=f,c<n and 0<=r,s<3}\n"
      "arg image, filter, out: bf16\nout[b,y,x,f] = sum((r,s,c), image[b,y+r,x+s,c]*filter[f,r,s,c])";
  for (const Sizes& sizes : {mnl(56, 64, 1), mnl(14, 256, 1)}) {
    const Planned planned(text, {"cuda:sm_90a", 1, sizes});
    EXPECT_TRUE(compiles_cleanly(planned.lowered(), planned.target)) << planned.text();
  }
}

TEST_F(CompiledSweeps, DoNotSpillTheRowOfACluster) {
  for (const int64_t length : {131072, 400000}) {
    const Planned planned(kSoftmax, {"cuda:sm_90a", 1, mnl(1024, length, 1)});
    EXPECT_TRUE(compiles_cleanly(planned.lowered(), planned.target)) << length;
  }
}

TEST_F(CompiledSweeps, AreRightOnThisProcessor) {
  for (const char* name : {"choice", "transpose", "softmax", "histogram", "extremes_of_bins", "pairs"}) {
    const SweepCase& tested = *std::ranges::find(kSweeps, name, &SweepCase::name);
    EXPECT_TRUE(
        Planned(tested.text, {"cpu", 3, {}, tested.sizes.front()}).is_right_at(tested.sizes, tested.rounds));
  }
}

}  // namespace
}  // namespace tw
