// HIP is compiled for AMD's GPUs, and its modules run in the simulator with waves of 64.
#include "attention/attention.h"
#include "codegen/codegen.h"
#include "codegen/portable_modules.h"
#include "common/conformance.h"
#include "runtime/hip_compiler.h"
#include "tensor/schedules.h"

namespace tw {
namespace {

const Targets kCards{"hip:gfx90a", "hip:gfx942"};

class HipSource : public CompilingTest {
 protected:
  void SetUp() override { REQUIRE_TOOL(hip::find_clang(), "clang 17 or later"); }

  static hip::CodeObject compiled(const Module& module, const std::string& card) {
    hip::CodeObject code = hip::compile_with_clang(module, parse_target(card));
    EXPECT_FALSE(has_text(code.messages, "warning"));
    return code;
  }

  /// By the command that the file's own comment gives.
  [[nodiscard]] std::string assembly_of(const Module& module) const {
    const std::string source = file("kernel.hip", emit_source(module, parse_target("hip:gfx942")).text);
    EXPECT_TRUE(
        succeeds_silently(concat({hip::find_clang().value(), "-x", "hip", "--cuda-device-only", "-nogpuinc",
                                  "-nogpulib", "-Wall", "-Wextra", "-S", source, "-o", file("kernel.s")},
                                 compiler_options(parse_target("hip:gfx942")))));
    return read_file(file("kernel.s"));
  }

  static void expect_all(const std::string& assembly, const std::vector<std::string>& instructions) {
    for (const std::string& instruction : instructions)
      EXPECT_NE(assembly.find(instruction), std::string::npos) << instruction;
  }
};

class HipConformance : public HipSource, public testing::WithParamInterface<std::string> {};

TEST_P(HipConformance, IsRightInWavesOf64AndCompiles) {
  check_conformance(GetParam(), [&](const Program& program, const Arguments& arguments) {
    const Target target = parse_target("sim:gfx942");
    const Module module = lower_verified(plan(program, target).program, target);
    EXPECT_EQ(module.warp_size, 64);
    simulate(module, arguments);
    for (const std::string& card : kCards) compiled(module, card);
  });
}

INSTANTIATE_TEST_SUITE_P(, HipConformance, testing::ValuesIn(conformance_cases()),
                         [](const auto& tested) { return tested.param; });

TEST_F(HipSource, AProductKeepsItsSumsInRegisters) {
  for (const std::string& card : kCards) {
    const Planned planned(kDenseLayer, {.target = card, .fixed = mnl(4096, 4096, 4096)});
    EXPECT_EQ(planned.tiled_reductions(), 1) << planned.text();
    EXPECT_EQ(compiled(planned.lowered(), card).scratch_bytes(), 0) << planned.text();
  }
  EXPECT_TRUE(Planned(kDenseLayer, {.target = "sim:gfx90a"}).is_right_at({mnl(37, 41, 19)}));
}

TEST_F(HipSource, ScratchMemoryIsReported) {
  Module module = portable_pipeline();
  module.buffers["many"] = {.shape = {integer(1000)}, .space = Space::Private};
  append(module.kernels.back().body,
         {Declare{"many"}, loop("e", var("steps"), {Store{"many", {var("e")}, f32_at("x", {var("e")})}}),
          Store{"y", {thread_index()}, f32_at("many", {thread_index()})}});
  EXPECT_GE(compiled(module, "hip:gfx90a").scratch_bytes(), 4000);
}

TEST_F(HipSource, AttentionIsFusedAndCompiles) {
  const std::string text = attention_example("causal");
  const Sizes sizes = bhnmd(1, 1, 37, 70, 16);
  EXPECT_TRUE(is_fused_and_right(text, {.target = "sim:gfx942", .fixed = sizes}, {sizes}));
  for (const std::string& card : kCards) {
    const Planned planned(text, {.target = card, .fixed = bhnmd(4, 16, 2048, 2048, 64)});
    EXPECT_TRUE(has_text(planned.text(), "Each thread sums a tile of each product"));
    compiled(planned.lowered(), card);
  }
}

TEST_F(HipSource, AScheduleForHopperRunsWithoutItsHardware) {
  const Targets others{"sim:gfx942", "sim:opencl"};
  const ByHand product(kProduct, kSmall + kSmallAtom + kTmaRings + "role load sa sb; grid i0 j0 persistent",
                       mnl(70, 20, 40));
  EXPECT_TRUE(product.is_right_on(others));
  compiled(product.lowered("hip:gfx942"), "hip:gfx942");
  EXPECT_TRUE(ByHand(kTwoProducts, kBothOnTensorCores, mnl(1, 2, 1)).is_right_on(others));
}

TEST_F(HipSource, AtomicsAndVectorsAreSingleInstructions) {
  expect_all(assembly_of(gpu_atomics()),
             {"global_atomic_add_f32", "global_atomic_add_f64", "global_atomic_smin_x2", "ds_add_f32",
              "ds_max_u32", "global_atomic_cmpswap"});
  expect_all(assembly_of(gpu_streaming()), {"global_store_dwordx4", " nt"});
  expect_all(assembly_of(gpu_vector_moves()), {"global_load_dwordx4", "ds_write_b128"});
}

TEST_F(HipSource, AWaveHasItsOwnCollectives) {
  Module module = doubling();
  module.warp_size = 64;
  const Expr x = f32_at("x", {thread_index()});
  const Expr sum = shuffle(x, integer(32)) + cast(Type::F32, shuffle(cast(Type::F64, x), warp_index()));
  module.kernels = {{.name = "wave",
                     .threads = 128,
                     .body = {Let{"sum", sum}, Barrier{Barrier::Scope::Warp}, Barrier{},
                              If{conjunction({any_thread(less(x, x * x)), elected()}),
                                 {Store{"y", {block_count()}, var("sum", Type::F32)}}}}}};
  module.host = {Launch{"wave", integer(1)}};
  expect_all(assembly_of(module), {"ds_bpermute_b32", "v_readfirstlane_b32", "wave barrier", "s_barrier"});
}

TEST_F(HipSource, HipccBuildsTheLauncherToo) {
  REQUIRE_TOOL(find_program("hipcc"), "hipcc");
  Module module = pipeline_with_awkward_names();
  module.kernels.back().body.emplace_back(Store{.buffer = "y",
                                                .subscripts = {integer(0)},
                                                .value = call(Function::Tanh, {f32_at("x", {integer(0)})}),
                                                .atomic = Op::Max});
  expect_all(assembly_of(module), {"stage_kernel"});
  const Target target = parse_target("hip:gfx90a");
  const ProcessResult result =
      run_process(concat({"hipcc", "-Wall", "-Wextra", "-c",
                          file("dot.hip", emit_source(module, target).text), "-o", file("dot.o")},
                         compiler_options(target)));
  ASSERT_EQ(result.status, 0) << result.output;
  EXPECT_FALSE(has_text(result.output, "dot.hip:"));
  expect_all(run_process({"nm", file("dot.o")}).output, {" T dot\n", " T dot_workspace_bytes\n"});
}

}  // namespace
}  // namespace tw
