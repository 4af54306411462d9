// The tensor-core recipe, on the simulator and through NVRTC.
#include "codegen/tools.h"
#include "tensor/products.h"

namespace tw {
namespace {

class TensorRecipe : public testing::TestWithParam<TensorCase> {
 protected:
  static void expect_right(const Setting& setting, const std::vector<Sizes>& all_sizes) {
    const Planned planned(GetParam().kernel(), setting);
    EXPECT_EQ(planned.count({"tensorize"}), 1) << planned.text();
    const auto built = build_module(planned.lowered(), planned.target);
    for (const Sizes& sizes : all_sizes) {
      const Sample sample(planned.kernel,
                          make_data(planned.kernel.signature, sizes_of(planned.kernel, sizes)),
                          GetParam().tolerance);
      EXPECT_NO_THROW(sample.check(planned.kernel.signature,
                                   [&](const Arguments& arguments) { built->run(arguments, nullptr); }))
          << to_string(sizes) << "\n"
          << planned.text();
    }
  }
};

TEST_P(TensorRecipe, IsRightOnHopperAtRaggedSizes) {
  const Sizes sizes = mnl(72, 88, 72, 2, 2);
  expect_right({"sim:sm_90a", 1, sizes}, {sizes});
}

TEST_P(TensorRecipe, IsRightWithMmaSync) {
  const Sizes sizes = mnl(40, 70, 72, 2, 2);
  expect_right({"sim:sm_80", 1, sizes}, {sizes});
}

TEST_P(TensorRecipe, SaysWhichRouteItTakes) {
  EXPECT_TRUE(has_text(Planned(GetParam().kernel(), {"cuda:sm_90a", 1, mnl(4096, 4096, 4096)}).text(),
                       GetParam().note));
}

TEST_P(TensorRecipe, NeitherSpillsNorIsSerialised) {
  const Planned planned(GetParam().kernel(), {"cuda:sm_90a", 1, mnl(3000, 5000, 2008)});
  EXPECT_TRUE(compiles_cleanly(planned.lowered(), planned.target)) << planned.text();
}

INSTANTIATE_TEST_SUITE_P(, TensorRecipe, testing::ValuesIn(tensor_cases()), kCaseName);

TEST(TensorRecipes, LeaveF64ToThreadsWhereTensorCoresAreNoFaster) {
  const std::string text = kProductDomain + "arg a, b: f64\nc[i,j] = sum(k, a[i,k]*b[k,j])";
  for (const auto& [target, count] : {std::pair("sim:sm_80", 1), {"sim:sm_86", 0}, {"sim:sm_89", 0}})
    EXPECT_EQ(Planned(text, {target, 1, mnl(1024, 1024, 1024)}).count({"tensorize"}), count) << target;
}

TEST(TensorRecipes, WidenWeightsInRegistersWhileFewRowsShareThem) {
  const std::string text =
      kProductDomain + "arg x, y: bf16\narg w: i8\ny[i,j] = sum(k, x[i,k]*w[j,k]) * s[j]";
  for (const auto& [rows, kernels] : {std::pair(512, 1), {8192, 2}}) {
    const Planned planned(text, {"cuda:sm_90a", 1, mnl(rows, 8192, 8192)});
    EXPECT_EQ(planned.lowered().kernels.size(), kernels) << planned.text();
    EXPECT_TRUE(compiles_cleanly(planned.lowered(), planned.target));
  }
}

TEST(TensorRecipes, ChooseTheWayOfCopyingAtTheCall) {
  const Planned planned(kHalfProduct, {"sim:sm_90a", 1, {}, mnl(64, 64, 200)});
  const std::vector<Kernel> kernels = planned.lowered().kernels;
  ASSERT_EQ(kernels.size(), 3);
  EXPECT_GT(count_of<TensorLoad>(kernels[0].body), 0);
  EXPECT_GT(count_of<AsyncCopy>(kernels[1].body), 0);
  EXPECT_EQ(count_of<TensorLoad>(kernels[2].body) + count_of<AsyncCopy>(kernels[2].body), 0);
  EXPECT_TRUE(planned.is_right_at(
      {mnl(65, 24, 136), mnl(9, 22, 70), mnl(9, 23, 67), mnl(0, 8, 8), mnl(8, 0, 8), mnl(8, 8, 0)}));
}

TEST(TensorRecipes, UseNarrowerCopiesForPointersThatTmaCannotTake) {
  const Planned planned(kHalfProduct, {"sim:sm_90a", 1, mnl(24, 40, 72)});
  for (const bool has_words : {true, false}) {
    const LowerOptions options{.aligned_arguments = false, .word_aligned_arguments = has_words};
    const Module module = lower_verified(planned.plan.program, planned.target, options);
    EXPECT_TRUE(module.kernels.front().maps.empty());
    EXPECT_EQ(count_of<AsyncCopy>(module.kernels.front().body) > 0, has_words);
    planned.sample(mnl(24, 40, 72)).check(module.signature, [&](const Arguments& arguments) {
      build_module(module, planned.target)->run(arguments, nullptr);
    });
  }
}

TEST(TensorRecipes, ShareLoadsInClustersAndKeepTheirRingsFromTileToTile) {
  const Sizes sizes = mnl(520, 136, 24);
  for (const auto& [rows, columns] : {std::pair(2, 1), {2, 2}}) {
    Knobs knobs = large_tiles(rows, columns);
    knobs["block_depth"] = 16;
    knobs["stages"] = 3;
    const Planned planned(kHalfProduct, {"sim:sm_90a", 1, sizes, {}, knobs});
    const Kernel kernel = planned.lowered().kernels.front();
    EXPECT_EQ(kernel.cluster, rows * columns);
    EXPECT_EQ(count_of<TensorLoad>(kernel.body, [](const TensorLoad& load) { return bool(load.ranks); }),
              columns);
    EXPECT_TRUE(planned.is_right_at({sizes}));
  }
}

TEST(TensorRecipes, SplitTheDepthOfSkinnyShapes) {
  const std::string text = kProductDomain + "arg a, b, c: bf16\nc[i,j] = sum(k, a[i,k]*b[k,j]) + bias[j]";
  EXPECT_EQ(Planned(text, {"sim:sm_90a", 1, mnl(16, 256, 32768)}).count({"rfactor"}), 1);
  for (const std::string target : {"sim:sm_90a", "sim:sm_80"}) {
    const Planned planned(text, {target, 1, mnl(17, 24, 328), {}, {{"depth_pieces", 3}}});
    EXPECT_EQ(planned.lowered().kernels.size(), 2);
    EXPECT_TRUE(planned.is_right_at({mnl(17, 24, 328)}));
  }
}

TEST(TensorRecipes, FuseTheEpilogueIntoOneKernel) {
  for (const TensorCase& test : tensor_cases()) {
    if (test.name != "silu_residual" && test.name != "many_inputs" && test.name != "update" &&
        test.name != "two_outputs")
      continue;
    EXPECT_EQ(Planned(test.kernel(), {"cuda:sm_90a", 1, mnl(4096, 4096, 4096)}).lowered().kernels.size(), 1)
        << test.name;
  }
}

TEST(TensorRecipes, CompileCleanlyForEachKindOfShapeAndMachine) {
  const std::vector<Setting> settings{{"cuda:sm_90a", 1, mnl(1024, 1024, 1024)},
                                      {"cuda:sm_90a", 1, mnl(16, 8192, 8192)},
                                      {"cuda:sm_90a", 1, mnl(8192, 8192, 128)},
                                      {"cuda:sm_90a", 1, mnl(1002, 1002, 1002)},
                                      {"cuda:sm_90a"},
                                      {"cuda:sm_80", 1, mnl(4096, 4096, 4096)},
                                      {"cuda:sm_89", 1, mnl(3000, 5000, 2008)}};
  for (const Setting& setting : settings) {
    const Planned planned(kHalfProduct, setting);
    EXPECT_TRUE(compiles_cleanly(planned.lowered(), planned.target))
        << setting.target << " " << to_string(setting.fixed);
  }
}

TEST(TensorRecipes, TakeTheDenseAxisOfATransposedResultAsColumns) {
  const Planned planned(
      "domain {[p,q,r]: 0<=p<m and 0<=q<n and 0<=r<l}\narg x, y: bf16\n"
      "z[q,p] = maximum(sum(r, x[r,p]*y[q,r]) + w[p], 0)",
      {"cuda:sm_90a"});
  EXPECT_TRUE(has_text(planned.text(), "rows q, columns p and depth r, on tensor cores"));
}

TEST(TensorRecipes, LeaveRoomForASumThatItsReaderCannotFollow) {
  const std::string gated = kProductDomain +
                            "arg a, b, u, c: bf16\n<> g = sum(k, a[i,k]*b[k,j])\n"
                            "c[i,j] = maximum(g, 0) * sum(k, a[i,k]*u[k,j])";
  for (const std::string& text : {gated, gated + "\narg d: bf16\nd[i,j] = g"}) {
    const Planned planned(text, {"sim:sm_90a", 1, {}, mnl(4096, 4096, 4096)});
    EXPECT_EQ(planned.count({"tensorize"}), 2) << planned.text();
    EXPECT_TRUE(planned.is_right_at({mnl(9, 40, 24)}));
  }
}

TEST(TensorRecipes, StageOnlyTheVectorsThatFit) {
  const Planned planned(
      kProductDomain + "arg a, b, c: bf16\nc[i,j] = sum(k, a[i,k]*b[k,j]) * s[i] * t[j] + u[j]",
      {"sim:sm_90a", 1, {}, mnl(4096, 4096, 4096)});
  EXPECT_EQ(planned.count({"tensorize"}), 1) << planned.text();
  EXPECT_TRUE(planned.is_right_at({mnl(12, 40, 24)}));
}

TEST(TensorRecipes, MoveScalesIntoTheEpilogue) {
  for (const std::string term : {"0.5*a[i,k]*b[k,j]", "a[i,k]*s[i]*b[k,j]*t[j]", "a[i,k]*b[k,j]/d"}) {
    const Planned planned(kProductDomain + "arg a, b: bf16\nc[i,j] = sum(k, " + term + ")",
                          {"sim:sm_90a", 1, mnl(24, 40, 24)});
    EXPECT_EQ(planned.count({"tensorize"}), 1) << planned.text();
    EXPECT_EQ(planned.count({"narrow"}), 0) << planned.text();
    EXPECT_EQ(planned.lowered().kernels.size(), 1) << planned.text();
    EXPECT_TRUE(planned.is_right_at({mnl(24, 40, 24)}));
  }
}

TEST(TensorRecipes, TileTriangles) {
  for (const std::string domain : {"0<=j<=i<m and 0<=k<l", "0<=k<=i<m and 0<=j<n"}) {
    const Planned planned("domain {[i,j,k]: " + domain + "}\narg a, b: bf16\nc[i,j] = sum(k, a[i,k]*b[k,j])",
                          {"sim:sm_90a", 1, mnl(72, 24, 24)});
    EXPECT_TRUE(has_text(planned.text(), "c: a contraction with rows i"));
    EXPECT_TRUE(planned.is_right_at({mnl(72, 24, 24)}));
  }
}

TEST(TensorRecipes, SayWhyA16BitSumStaysWithThreads) {
  const Planned planned(kProductDomain + "arg a, b: bf16\nc[i,j] = sum(k, abs(a[i,k] - b[k,j]))",
                        {"cuda:sm_90a"});
  EXPECT_TRUE(has_text(planned.text(), "c: not scheduled on tensor cores, since abs("));
}

TEST(TensorRecipes, SayWhyOperandsAreNotSplit) {
  Program triangle = kernel_from("domain {[i,j,k]: 0<=j<=i<m and 0<=k<l}\nc[i,j] = sum(k, a[i,k]*b[k,j])");
  triangle.precision = Precision::Split;
  EXPECT_TRUE(has_text(Planned(triangle, {"cuda:sm_90a"}).text(), "c is not alone in a rectangular nest"));
}

TEST(TensorRecipes, LeaveF32ToThreadsUnlessAsked) {
  EXPECT_EQ(Planned(kProductDomain + "c[i,j] = sum(k, a[i,k]*b[k,j])", {"cuda:sm_90a"}).count({"tensorize"}),
            0);
  EXPECT_EQ(Planned(kHalfProduct, {"cuda:sm_75"}).count({"tensorize"}), 0);
  EXPECT_EQ(Planned(kHalfProduct, {"cuda:sm_90a", 1, {}, {}, {{"thread_rows", 8}}}).count({"tensorize"}), 0);
}

}  // namespace
}  // namespace tw
