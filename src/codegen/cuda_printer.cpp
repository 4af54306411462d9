// CudaPrinter: scalars and kernels.
#include "codegen/cuda_printer.h"

#include <cmath>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

constexpr GpuSyntax kCudaSyntax{.runtime = "cuda", .misaligned_error = "cudaErrorMisalignedAddress"};

/// The mask of an instruction that all of a warp's threads take part in.
const Code kWholeWarp{"0xffffffff"};

}  // namespace

CudaPrinter::CudaPrinter(const Module& module, const Target& target)
    : GpuPrinter(module, target, kCudaSyntax) {}

std::string_view CudaPrinter::helper_qualifier(bool is_integer_arithmetic) const {
  // The launcher computes with integers too.
  return is_integer_arithmetic && !module_.is_simt ? "static __host__ __device__ inline"
                                                   : "static __device__ __forceinline__";
}

Code CudaPrinter::non_finite(double value, Type type) {
  const Code magnitude = invocation(helper(std::isnan(value) ? "nan" : "infinity", type), {});
  return value < 0 ? prefix("-", magnitude) : magnitude;
}

const Helper* CudaPrinter::find_helper(std::string_view name, Type type, int lanes) const {
  if (lanes > 1) return first_helper(pair_helpers(), name, type);
  const Helper* found = target_.gpu.has_mma ? first_helper(ampere_helpers(), name, type) : nullptr;
  if (found == nullptr) found = first_helper(cuda_helpers(), name, type);
  return found != nullptr ? found : GpuPrinter::find_helper(name, type, lanes);
}

std::optional<Code> CudaPrinter::print_special(const Expr& expr) {
  if (expr->lanes > 1) return GpuPrinter::print_special(expr);
  if (is_half_of_pair(expr)) return from_pair("lane", expr);
  switch (expr->op) {
    case Op::Address: return shared_address(pointer_to(SourceMark::Kind::Read, expr[0]));
    case Op::Elected: return print_elected();
    case Op::AnyThread: return infix(invocation("__any_sync", {kWholeWarp, print(expr[0])}), "!=", {"0"});
    case Op::Shuffle: return invocation("__shfl_xor_sync", concat({kWholeWarp}, print_operands(expr)));
    case Op::Cast:
      if (expr->type != Type::F32 || !is_half_of_pair(expr[0])) break;
      return from_pair("lane_to_f32", expr[0]);
    case Op::Call:
      if (expr->function != Function::Exp2Flushed && expr->function != Function::QuickDivide) break;
      return invocation(helper(name_of(expr->function), expr->type), print_operands(expr));
    case Op::And:
      // `&&` is compiled as a branch, which keeps the tests of an unrolled tile from being shared. An
      // election needs its own, for ptxas to know that one thread goes on.
      if (!loads_in(expr[1]).empty() || expr[1]->op == Op::Elected) break;
      return infix(print(expr[0]), "&", print(expr[1]));
    default: break;
  }
  return GpuPrinter::print_special(expr);
}

// ptxas makes a branch of a test for lane 0, but only a predicate of an election.
Code CudaPrinter::print_elected() {
  define_function("tw_elected", "bool tw_elected()",
                  !target_.gpu.has_tma ? "return threadIdx.x % 32 == 0;" : R"(unsigned is_elected;
asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(is_elected));
return is_elected != 0;)");
  return invocation("tw_elected", {});
}

std::string CudaPrinter::place_definition(Place place, const Kernel& kernel) const {
  const std::string& name = name_of_place(place);
  switch (place) {
    case Place::SharedMemory:
      return fmt::format("extern __shared__ __align__({}) char {}[];", kSharedAlignment, name);
    case Place::Thread:
      return fmt::format("__builtin_assume(threadIdx.x < {});\nconst int {} = threadIdx.x;", kernel.threads,
                         name);
    case Place::Warp:
      // What comes from a shuffle is known to be the same throughout a warp, and may use uniform registers.
      return fmt::format(
          "const int {0} = __shfl_sync({1}, threadIdx.x / {2}, 0);\n__builtin_assume((unsigned){0} < {3});",
          name, kWholeWarp.text, kWarpThreads, ceil_div(kernel.threads, kWarpThreads));
    case Place::Block: return fmt::format("const int {} = blockIdx.x;", name);
    case Place::Blocks: return fmt::format("const int {} = gridDim.x;", name);
  }
  bug("a kernel has no such place");
}

std::string CudaPrinter::kernel_head(const Kernel& kernel) const {
  return fmt::format(R"(extern "C" __global__ void __launch_bounds__({}, {}){})", kernel.threads,
                     kernel.resident_blocks,
                     kernel.cluster > 1 ? fmt::format(" __cluster_dims__({}, 1, 1)", kernel.cluster) : "");
}

std::vector<std::string> CudaPrinter::kernel_parameters(const Kernel& kernel) {
  std::vector<std::string> parameters = GpuPrinter::kernel_parameters(kernel);
  for (const TensorMap& map : kernel.maps)
    parameters.push_back(fmt::format("const __grid_constant__ {} {}", map_type(), names_[map.name]));
  return parameters;
}

Lines CudaPrinter::kernel_opening(const Kernel& kernel) {
  return concat(map_prefetches(kernel), GpuPrinter::kernel_opening(kernel));
}

SourceCode CudaPrinter::print_file(bool with_launcher) {
  std::vector<Lines> functions{print_kernels()};
  if (with_launcher) {
    include("cuda_runtime.h");
    enter_host();
    functions.push_back(workspace_function());
    append(functions, launcher_helpers());
    functions.push_back(runtime_launcher());
  }
  return assemble(paragraphs(
      {opening_comment(with_launcher ? usage() : ""), includes(), definitions(), paragraphs(functions)}));
}

}  // namespace tw::codegen
