#include "codegen/codegen.h"
#include "codegen/modules.h"
#include "codegen/tools.h"
#include "runtime/nvrtc.h"
#include "sim/simulator.h"

namespace tw {
namespace {

using CudaSource = CompilingTest;

std::string cuda_of(const Module& module) {
  return emit_source(module, parse_target("cuda:sm_80")).text;
}

Module one_kernel(Module module, Block body) {
  module.kernels = {{.name = "work", .threads = 32, .shared_bytes = 128, .body = std::move(body)}};
  module.host = {Launch{"work", integer(1)}};
  return module;
}

TEST_F(CudaSource, TheSampleModuleIsSound) {
  alignas(16) std::array<float, 4> x{0, 1, 2, 3};
  alignas(16) std::array<float, 4> y{};
  simulate(gpu_pipeline(), {.sizes = {4, 256, 3}, .scalars = {10.0}, .arrays = {x.data(), y.data()}});
  EXPECT_EQ(y, (std::array<float, 4>{2, 12, 22, 32}));
}

TEST_F(CudaSource, OffsetsHave64BitsUnlessTheArrayIsKnownToBeSmall) {
  const auto printed = [](const std::vector<Expr>& shape, const std::vector<Expr>& subscripts) {
    Module module = empty_module("offsets", {{"m"}, {"n"}});
    add_array(module, "y", Type::F32, shape, true);
    return cuda_of(one_kernel(module, {Store{"y", subscripts, real(0, Type::F32)}}));
  };
  const std::vector<Expr> place{block_index(), thread_index()};
  EXPECT_FALSE(has_text(printed({integer(1000), integer(32)}, place), "(long long)block"));
  EXPECT_TRUE(has_text(printed({var("m"), var("n")}, place), "y[(long long)block * n + thread]"));
  EXPECT_TRUE(
      has_text(printed({integer(1 << 16), integer(1 << 15)}, place), "y[(long long)block * 32768 + thread]"));
  EXPECT_TRUE(has_text(printed({var("m") * var("n")}, {block_index() * var("n")}),
                       "y[(long long)block * (long long)n]"));
}

TEST_F(CudaSource, DataThatCrossesABarrierIsNotRestricted) {
  const Store write{"y", {thread_index()}, f32_at("x", {thread_index()})};
  const Store read{"y", {thread_index() + 32}, f32_at("y", {integer(0)})};
  EXPECT_TRUE(has_text(cuda_of(one_kernel(doubling(), {write, Barrier{}})), "float* __restrict__ y"));
  EXPECT_TRUE(
      has_text(cuda_of(one_kernel(doubling(), {write, Barrier{}, read})), "__restrict__ x, float* y"));
}

TEST_F(CudaSource, NvrtcReportsEachKernel) {
  REQUIRE_TOOL(open_nvidia_library("nvrtc"), "NVRTC");
  for (const char* machine : {"cuda:sm_80", "cuda:sm_89", "cuda:sm_90a"}) {
    const Cubin cubin = compile_cuda(gpu_pipeline(), parse_target(machine));
    EXPECT_TRUE(cubin.image.starts_with("\177ELF"));
    EXPECT_FALSE(has_text(cubin.report.messages, "warning"));
    EXPECT_FALSE(cubin.report.spills());
    ASSERT_EQ(cubin.report.kernels.size(), 2);
    const KernelReport& stage = cubin.report.kernels[0];
    EXPECT_EQ(std::tuple(stage.name, stage.stack_bytes, stage.shared_bytes),
              std::tuple("stage", 0, 64 << 10));
    EXPECT_GT(stage.registers, 4);
  }
}

TEST_F(CudaSource, NvrtcReportsSpills) {
  REQUIRE_TOOL(open_nvidia_library("nvrtc"), "NVRTC");
  Module module = doubling();
  module.buffers["many"] = {.shape = {integer(100)}, .space = Space::Private};
  const Expr e = var("e");
  const Expr value = f32_at("many", {e});
  module = one_kernel(
      module, {Declare{"many"}, unrolled("e", 100, {Store{"many", {e}, f32_at("x", {thread_index() + e})}}),
               loop("k", var("n"), {unrolled("e", 100, {Store{"many", {e}, value * value}})}, 1, 1),
               unrolled("e", 100, {Store{"y", {thread_index() * 100 + e}, value}})});
  module.kernels[0].threads = 1024;  // which leaves each 64 registers
  EXPECT_TRUE(compile_cuda(module, parse_target("cuda:sm_80")).report.spills());
  EXPECT_FALSE(compiles_cleanly(module, parse_target("cuda:sm_80")));
}

TEST_F(CudaSource, VectorsOfEveryTypeMoveWhole) {
  REQUIRE_TOOL(cuda_toolkit(), "nvcc");
  Module module = empty_module("moves");
  Block body;
  for (const Type type :
       {Type::Bool, Type::I8, Type::F16, Type::BF16, Type::U32, Type::F32, Type::I64, Type::F64}) {
    const int lanes = 16 / bytes_of(type);
    const std::string name = fmt::format("{}_data", name_of(type));
    add_array(module, name, type, {integer(3), integer(1024)}, true);
    const Expr column = thread_index() * lanes;
    const Expr held = var(name + "_vector", type, lanes);
    body.emplace_back(Let{held->name, load(name, type, {integer(0), column}, lanes)});
    body.emplace_back(
        Store{name,
              {integer(1), column},
              select(less(block_index(), integer(3)), held, broadcast(constant(1, type), lanes))});
    body.emplace_back(Store{name, {integer(2), column}, pack({lane(held, 1), lane(held, 0)})});
  }
  const std::string source = file("moves.cu", cuda_of(one_kernel(module, body)));
  ASSERT_TRUE(succeeds_silently(
      {(*cuda_toolkit() / "bin/nvcc").string(), "-arch=sm_80", "-ptx", source, "-o", file("moves.ptx")}));
  for (const char* narrow :
       {"ld.global.u8", "ld.global.u16", "ld.global.u32", "ld.global.f32", "ld.global.u64", ".local"}) {
    EXPECT_FALSE(has_text(read_file(file("moves.ptx")), narrow));
  }
}

TEST_F(CudaSource, AtomicAndStreamingStoresAreSingleInstructions) {
  REQUIRE_TOOL(cuda_toolkit(), "nvcc");
  const auto ptx_of = [&](const Module& module) {
    EXPECT_TRUE(compiles_cleanly(module, parse_target("cuda:sm_75")));
    EXPECT_TRUE(succeeds_silently({(*cuda_toolkit() / "bin/nvcc").string(), "-arch=sm_80", "-ptx",
                                   file("stores.cu", cuda_of(module)), "-o", file("stores.ptx")}));
    return read_file(file("stores.ptx"));
  };
  const std::string atomics = ptx_of(gpu_atomics());
  for (const char* wanted :
       {"global.add.f32", "global.add.f64", "global.min.s64", "shared.max.u32", "global.cas.b32"})
    EXPECT_TRUE(has_text(atomics, wanted));
  const std::string streaming = ptx_of(gpu_streaming());
  EXPECT_TRUE(has_text(streaming, "st.global.cs.v4"));
  for (const char* cached : {"st.global.u", "st.global.v", "st.global.f", "st.global.b"})
    EXPECT_FALSE(has_text(streaming, cached));
}

TEST_F(CudaSource, TheStandaloneFileBuildsWithNvcc) {
  REQUIRE_TOOL(cuda_toolkit(), "nvcc");
  Module module = gpu_pipeline();
  module.signature.name = "norm";
  for (const char* name :
       {"threadIdx", "thread", "stream", "shared", "EOF", "cudaSuccess", "float4", "j0", "stage_kernel"}) {
    module.signature.scalars.push_back({name, Type::BF16});
  }
  module.host.emplace_back(Launch{"finish", maximum(floor_div(var("n"), 3), integer(1))});
  const std::string source = cuda_of(module);
  EXPECT_TRUE(has_text(source, "if ((size_t)x % 16 != 0) return cudaErrorMisalignedAddress;"));
  EXPECT_TRUE(has_text(source, "cudaFuncAttributeMaxDynamicSharedMemorySize, 65536)"));
  EXPECT_TRUE(
      succeeds_silently({(*cuda_toolkit() / "bin/nvcc").string(), "-arch=sm_80", "-Xcompiler=-Wall,-Wextra",
                         "-c", file("pipeline.cu", source), "-o", file("pipeline.o")}));
}

}  // namespace
}  // namespace tw
