#include "codegen/hip_printer.h"

#include <cmath>

#include "codegen/hip_math.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::codegen {
namespace {

constexpr GpuSyntax kHipSyntax{
    .unused_by_kernel = "[[maybe_unused]] ", .runtime = "hip", .misaligned_error = "hipErrorInvalidValue"};

constexpr Helper kHipHelpers[] = {
    {"to_f32", kHalf, "float $NAME($T a)", "return __builtin_bit_cast(_Float16, a);"},
    {"from_f32", kHalf, "$T $NAME(float a)", "return __builtin_bit_cast($T, (_Float16)a);"},
};

// Not __has_include: the header may be installed although clang was told to do without ROCm.
constexpr const char* kFindRocm =
    R"(#if defined(__CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__) && !defined(__HIPCC_RTC__)
#define tw_has_hip_runtime
#include <hip/hip_runtime.h>
#elif !defined(__HIPCC_RTC__)
// Without ROCm, these stand in for its headers and its library.
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __host__ __attribute__((host))
#define __shared__ __attribute__((shared)))";

}  // namespace

HipPrinter::HipPrinter(const Module& module, const Target& target) : GpuPrinter(module, target, kHipSyntax) {}

std::string_view HipPrinter::helper_qualifier(bool is_integer_arithmetic) const {
  // The launcher computes with integers too.
  return is_integer_arithmetic ? "__host__ __device__ inline" : "__device__ inline";
}

Code HipPrinter::non_finite(double value, Type type) {
  const Code magnitude = std::isnan(value) ? invocation(math_function("__builtin_nan", type), {{R"("")"}})
                                           : invocation(math_function("__builtin_inf", type), {});
  return value < 0 ? prefix("-", magnitude) : magnitude;
}

const Helper* HipPrinter::find_helper(std::string_view name, Type type, int lanes) const {
  const Helper* own = first_helper(kHipHelpers, name, type);
  return own != nullptr ? own : GpuPrinter::find_helper(name, type, lanes);
}

std::optional<Code> HipPrinter::print_special(const Expr& expr) {
  if (expr->op == Op::Shuffle && expr->lanes == 1)
    return invocation(shuffle_function(concrete(expr->type)), print_operands(expr));
  if (expr->op != Op::AnyThread) return GpuPrinter::print_special(expr);
  define_function("tw_any_thread", "bool tw_any_thread(bool holds)",
                  "const int not_equal = 33;  // as LLVM numbers comparisons\n"
                  "return __builtin_amdgcn_uicmp(holds, 0, not_equal) != 0;");
  return invocation("tw_any_thread", print_operands(expr));
}

// ds_bpermute moves 32 bits, and addresses a lane by four times its number.
std::string HipPrinter::shuffle_function(Type type) {
  std::string name = fmt::format("tw_{}_shuffle", name_of(type));
  define_function(name, fmt::format("{1} {0}({1} value, int mask)", name, type_name(type)),
                  fmt::format(R"(const int partner = (__builtin_amdgcn_workitem_id_x() ^ mask) % {};
union {{ {} whole; int words[{}]; }} parts = {{value}};
for (int& word : parts.words) word = __builtin_amdgcn_ds_bpermute(4 * partner, word);
return parts.whole;)",
                              module_.warp_size, type_name(type), bytes_of(type) / 4));
  return name;
}

std::string HipPrinter::vector_type(Type type, int lanes) {
  std::string name = short_name(type, lanes);
  define_type(name, fmt::format("typedef {} {} __attribute__((ext_vector_type({})));", storage_name(type),
                                name, lanes));
  return name;
}

Code HipPrinter::gather(const Expr& vector) {
  std::vector<Code> lanes;
  for (int lane = 0; lane < vector->lanes; ++lane) {
    const Expr scalar = scalar_in(vector, lane);
    // C++ computes narrow integers as ints, which braces refuse to narrow again.
    const bool is_widened = bytes_of(scalar->type) < 4 && scalar->op != Op::Load;
    lanes.push_back(is_widened ? converted(storage_name(scalar->type), print(scalar)) : print(scalar));
  }
  return {fmt::format("{}{{{}}}", type_name(vector->type, vector->lanes), comma_separated(lanes))};
}

std::string HipPrinter::place_definition(Place place, const Kernel& kernel) const {
  const std::string& name = name_of_place(place);
  switch (place) {
    case Place::SharedMemory:
      // With its size known, the compiler knows how many waves share the registers.
      return fmt::format("alignas({}) __shared__ char {}[{}];", target_.gpu.vector_bytes, name,
                         std::max<int64_t>(kernel.shared_bytes, 1));
    case Place::Thread: return fmt::format("const int {} = __builtin_amdgcn_workitem_id_x();", name);
    case Place::Warp:
      return fmt::format(
          "const int {} = __builtin_amdgcn_readfirstlane(__builtin_amdgcn_workitem_id_x() / {});", name,
          module_.warp_size);
    case Place::Block: return fmt::format("const int {} = __builtin_amdgcn_workgroup_id_x();", name);
    case Place::Blocks:
      return fmt::format("const int {} = __builtin_amdgcn_grid_size_x() / {};", name, kernel.threads);
  }
  bug("a kernel has no such place");
}

std::string HipPrinter::kernel_head(const Kernel& kernel) const {
  return fmt::format(R"(extern "C" __global__ __attribute__((amdgpu_flat_work_group_size({0}, {0}))) void)",
                     kernel.threads);
}

std::optional<Code> HipPrinter::native_atomic(const Store& store, const Code& cell, const Code& value) {
  if (is_float(store.value->type) && store.atomic != Op::Add) return std::nullopt;
  const bool is_shared = space_of(store.buffer) == Space::Shared;
  return invocation(fmt::format("__hip_atomic_fetch_{}", atomic_name(store)),
                    {cell,
                     value,
                     {"__ATOMIC_RELAXED"},
                     {is_shared ? "__HIP_MEMORY_SCOPE_WORKGROUP" : "__HIP_MEMORY_SCOPE_AGENT"}});
}

std::string HipPrinter::compare_and_swap(Type bits) {
  std::string name = fmt::format("tw_{}_compare_and_swap", name_of(bits));
  define_function(
      name, fmt::format("{1} {0}({1}* cell, {1} seen, {1} wanted)", name, type_name(bits)),
      R"(__hip_atomic_compare_exchange_strong(cell, &seen, wanted, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                     __HIP_MEMORY_SCOPE_AGENT);
return seen;)");
  return name;
}

Code HipPrinter::streaming_store(const Store& store) {
  return invocation("__builtin_nontemporal_store", {print(store.value), destination(store)});
}

Lines HipPrinter::print_barrier(const Barrier& barrier) {
  const bool is_block = barrier.scope == Barrier::Scope::Block;
  ensure(is_block || barrier.scope == Barrier::Scope::Warp, "HIP has barriers for blocks and waves");
  const std::string name = is_block ? "tw_sync_block" : "tw_sync_wave";
  define_function(name, fmt::format("void {}()", name),
                  fmt::format(R"(__builtin_amdgcn_fence(__ATOMIC_RELEASE, "{0}");
__builtin_amdgcn_{1}_barrier();
__builtin_amdgcn_fence(__ATOMIC_ACQUIRE, "{0}");)",
                              is_block ? "workgroup" : "wavefront", is_block ? "s" : "wave"));
  return {{name + "();"}};
}

Lines HipPrinter::launch_statements(const Kernel& kernel) {
  return concat({{fmt::format("if (tw_blocks > {}) return hipErrorInvalidConfiguration;",
                              most_blocks(kernel, Dialect::Hip))}},
                triple_chevron_launch(kernel, 0, launch_arguments(kernel)));
}

std::string HipPrinter::usage() const {
  return launcher_usage(stream_) +
         fmt::format(
             "\nCompile with: hipcc {0} -c {1}.hip\n"
             "Without ROCm, the kernels alone: clang++ -x hip {0}\n"
             "    --cuda-device-only --no-gpu-bundle-output -nogpuinc -nogpulib {1}.hip -o {1}.hsaco",
             join(compiler_options(target_), " "), module_.signature.name);
}

SourceCode HipPrinter::print_file(bool with_launcher) {
  const Lines kernels = print_kernels();
  Lines host;
  if (with_launcher) {
    enter_host();
    host = concat({{"#ifdef tw_has_hip_runtime"}}, paragraphs({workspace_function(), runtime_launcher()}));
    host.push_back({"#endif"});
  }
  const Lines rocm = concat(paragraphs({lines_of(kFindRocm), math_stand_ins(kernels)}), {{"#endif"}});
  return assemble(
      paragraphs({opening_comment(with_launcher ? usage() : ""), rocm,
                  concat(includes(), {{"#pragma clang fp contract(off)"}}), definitions(), kernels, host}));
}

}  // namespace tw::codegen
