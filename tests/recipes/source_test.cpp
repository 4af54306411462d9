// The recipes' output compiles cleanly, and on a GPU keeps its tiles in registers.
#include "codegen/codegen.h"
#include "codegen/tools.h"
#include "recipes/planning.h"
#include "runtime/nvrtc.h"

namespace tw {
namespace {

class Registers : public CompilingTest, public testing::WithParamInterface<std::string> {
 protected:
  static void expect_no_spills(const std::string& text, const Sizes& sizes) {
    const Planned planned(text, {"cuda:" + GetParam(), 1, sizes});
    SCOPED_TRACE(text + "\n" + to_string(sizes));
    EXPECT_EQ(planned.tiled_reductions(), 1);
    EXPECT_TRUE(compiles_cleanly(planned.lowered(), planned.target));
  }
};

TEST_P(Registers, NoProductSpills) {
  REQUIRE_TOOL(open_nvidia_library("nvrtc"), "NVRTC");
  for (const int64_t n : {256, 512, 768, 1024, 1536, 2048, 4096}) expect_no_spills(kMatmul, mnl(n, n, n));
  const Sizes ragged = mnl(1000, 1208, 904);
  for (const Example& layout : kLayouts) expect_no_spills(layout.text, ragged);
  expect_no_spills(kBatched, mnl(256, 256, 256, 32));
  expect_no_spills(kDenseLayer, ragged);
  expect_no_spills(kMatmul + "\narg a, b: f64", mnl(2048, 2048, 2048));
  expect_no_spills(kMatmul, {});
}

INSTANTIATE_TEST_SUITE_P(Recipes, Registers, testing::Values("sm_80", "sm_89", "sm_90a"),
                         [](const auto& info) { return info.param; });

using OtherKernels = CompilingTest;

TEST_F(OtherKernels, CompileWithoutSpills) {
  REQUIRE_TOOL(open_nvidia_library("nvrtc"), "NVRTC");
  for (const Example& example : kOthers) {
    const Planned planned(example.text, {"cuda:sm_90a"});
    const CompileReport report = compile_cuda(planned.lowered(), planned.target).report;
    EXPECT_FALSE(report.spills()) << example.name;
    EXPECT_FALSE(has_text(report.messages, "warning"));
  }
}

class Standalone : public CompilingTest {
 protected:
  // A product with a prologue and an epilogue, and a reduction in pieces.
  std::string emit(const std::string& name, const Setting& setting) const {
    const Planned planned(
        kIjk + "c[i,j] = maximum(sum(k, abs(a[i,k])*b[k,j]) + bias[j], 0)\ns = sum((i,k), a[i,k])", setting);
    return file(name, emit_source(planned.lowered(), planned.target).text);
  }
};

TEST_F(Standalone, CBuildsWithoutWarnings) {
  for (const Setting& setting : {Setting{"cpu:portable", 4}, Setting{"cpu:portable", 1, mnl(100, 120, 90)}}) {
    EXPECT_TRUE(succeeds_silently({"cc", "-O2", "-Wall", "-Wextra", "-Werror", "-fopenmp", "-c",
                                   emit("k.c", setting), "-o", file("k.o")}));
  }
}

TEST_F(Standalone, CudaBuildsWithNvcc) {
  REQUIRE_TOOL(cuda_toolkit(), "nvcc");
  EXPECT_TRUE(
      succeeds_silently({(*cuda_toolkit() / "bin/nvcc").string(), "-arch=sm_90a", "-Xcompiler=-Wall,-Wextra",
                         "-c", emit("k.cu", {"cuda:sm_90a", 1, {}, mnl(256, 256, 256)}), "-o", file("k.o")}));
}

}  // namespace
}  // namespace tw
