// CudaPrinter: the kernels.
#include "codegen/cuda_printer.h"

#include <cmath>

#include "ir/simplify.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

constexpr int64_t kLargestInt = std::numeric_limits<int32_t>::max();

bool length_fits_int(const Expr& length) {
  return length->op == Op::Var || as_integer(length).value_or(kLargestInt) < kLargestInt;
}

bool is_multiple(const Expr& index) {
  return index->op == Op::Mul && as_integer(index[0]);
}

bool size_fits_int(const std::vector<Expr>& shape) {
  int64_t elements = 1;
  for (const Expr& length : shape) {
    elements *= std::clamp<int64_t>(as_integer(length).value_or(kLargestInt), 1, kLargestInt);
    if (elements >= kLargestInt) return false;
  }
  return true;
}

/// The mask of an instruction that all of a warp's threads take part in.
const Code kWholeWarp{"0xffffffff"};

}  // namespace

std::string CudaPrinter::spell_type(Type type, int lanes) {
  static const std::map<Type, std::string> names{{Type::Bool, "bool"},
                                                 {Type::I8, "signed char"},
                                                 {Type::I16, "short"},
                                                 {Type::I32, "int"},
                                                 {Type::I64, "long long"},
                                                 {Type::U8, "unsigned char"},
                                                 {Type::U16, "unsigned short"},
                                                 {Type::U32, "unsigned"},
                                                 {Type::U64, "unsigned long long"},
                                                 {Type::F32, "float"},
                                                 {Type::F64, "double"}};
  return lanes == 1 ? names.at(type) : vector_type(type, lanes);
}

std::string_view CudaPrinter::helper_qualifier(bool is_integer_arithmetic) const {
  // The launcher computes with integers too.
  return is_integer_arithmetic ? "static __host__ __device__ inline" : "static __device__ __forceinline__";
}

Code CudaPrinter::non_finite(double value, Type type) {
  const Code magnitude = invocation(helper(std::isnan(value) ? "nan" : "infinity", type), {});
  return value < 0 ? prefix("-", magnitude) : magnitude;
}

const Helper* CudaPrinter::find_helper(std::string_view name, Type type, int lanes) const {
  std::vector<std::span<const Helper>> tables{cuda_helpers(), scalar_helpers()};
  if (target_.gpu.has_mma) tables.insert(tables.begin(), ampere_helpers());
  if (lanes > 1) tables = {pair_helpers()};
  for (const std::span<const Helper> table : tables) {
    for (const Helper& row : table) {
      if (row.name == name && (row.types & types(type)) != 0) return &row;
    }
  }
  return nullptr;
}

std::optional<Code> CudaPrinter::print_special(const Expr& expr) {
  if (expr->op == Op::Var) return std::nullopt;
  if (expr->lanes > 1) return print_vector(expr);
  if (is_half_of_pair(expr)) return from_pair("lane", expr);
  switch (expr->op) {
    case Op::ThreadIndex: return print_place(thread_);
    case Op::WarpIndex: return print_place(warp_);
    case Op::BlockIndex: return print_place(block_);
    case Op::BlockCount: return print_place(blocks_);
    case Op::Address: return shared_address(pointer_to(SourceMark::Kind::Read, expr[0]));
    case Op::Elected: return print_elected();
    case Op::AnyThread: return infix(invocation("__any_sync", {kWholeWarp, print(expr[0])}), "!=", {"0"});
    case Op::Shuffle: return invocation("__shfl_xor_sync", concat({kWholeWarp}, print_operands(expr)));
    case Op::Lane: return print_lane(expr);
    case Op::Real:
      // The compiler cannot see through a conversion in `asm`, and zeros are what it gains most from seeing.
      if (!is_half(expr->type) || expr->real != 0 || std::signbit(expr->real)) break;
      return converted(type_name(expr->type), {"0"});
    case Op::Cast:
      if (expr->type != Type::F32 || !is_half_of_pair(expr[0])) break;
      return from_pair("lane_to_f32", expr[0]);
    case Op::Call:
      if (expr->function != Function::Exp2Flushed && expr->function != Function::QuickDivide) break;
      return invocation(helper(name_of(expr->function), expr->type), print_operands(expr));
    case Op::Min:
    case Op::Max:
      if (!is_float(expr->type)) break;
      return invocation(
          fmt::format("{}{}", expr->op == Op::Min ? "fmin" : "fmax", expr->type == Type::F32 ? "f" : ""),
          print_operands(expr));
    case Op::And:
      // `&&` is compiled as a branch, which keeps the tests of an unrolled tile from being shared. An
      // election needs its own, for ptxas to know that one thread goes on.
      if (!loads_in(expr[1]).empty() || expr[1]->op == Op::Elected) break;
      return infix(print(expr[0]), "&", print(expr[1]));
    default: break;
  }
  return std::nullopt;
}

Code CudaPrinter::print_place(const std::string& name) {
  used_places_.insert(name);
  return index_type_ == Type::I32 ? Code{name} : converted(type_name(Type::Index), {name});
}

// ptxas makes a branch of a test for lane 0, but only a predicate of an election.
Code CudaPrinter::print_elected() {
  define_function("tw_elected", "bool tw_elected()",
                  !target_.gpu.has_tma ? "return threadIdx.x % 32 == 0;" : R"(unsigned is_elected;
asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(is_elected));
return is_elected != 0;)");
  return invocation("tw_elected", {});
}

/// In a buffer of pairs, it is the pair that holds the element.
Code CudaPrinter::element(const std::string& buffer, const std::vector<Expr>& subscripts) {
  const Space space = module_.buffers.at(buffer).space;
  std::string text = names_[buffer];
  if (space != Space::Private && space != Space::Shared)
    return {fmt::format("{}[{}]", text, global_offset(buffer, subscripts).text)};
  if (space == Space::Shared && subscripts.empty()) return {text + "[0]"};
  std::vector<Expr> indices = subscripts;
  if (is_paired(buffer)) indices.back() = simplify(floor_div(indices.back(), 2));
  for (const Expr& index : indices) text += fmt::format("[{}]", print(index).text);
  return {text};
}

// A sum in 32 bits would be widened as a whole, for each access. Widened term by term, the terms of unrolled
// loops become the constant offset of the instruction, and all accesses share one address register.
Code CudaPrinter::wide_sum(const Expr& index) {
  if (index->op == Op::Add || index->op == Op::Sub) {
    const Code first = wide_sum(index[0]);
    const bool is_wide = index[0]->op == Op::Add || index[0]->op == Op::Sub || is_multiple(index[0]);
    return infix(is_wide ? first : converted("long long", first), index->op == Op::Add ? "+" : "-",
                 wide_sum(index[1]));
  }
  return is_multiple(index) ? infix({fmt::format("{}LL", index[0]->integer)}, "*", print(index[1]))
                            : print(index);
}

Code CudaPrinter::global_offset(const std::string& buffer, const std::vector<Expr>& subscripts) {
  const std::vector<Expr>& shape = module_.buffers.at(buffer).shape;
  if (size_fits_int(shape)) return wide_sum(flat_index(buffer, subscripts));
  // A subscript is less than its axis' length, so only the sum of them needs 64 bits.
  const auto along = [&](size_t axis, const Expr& index) {
    return length_fits_int(shape[axis]) ? print(index) : print_wide(index);
  };
  Code offset = along(0, subscripts[0]);
  if (shape.size() > 1) offset = converted("long long", offset);
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    offset = infix(offset, "*", along(axis, shape[axis]));
    if (!is_integer(subscripts[axis], 0)) offset = infix(offset, "+", along(axis, subscripts[axis]));
  }
  return offset;
}

Lines CudaPrinter::declaration(const std::string& buffer) {
  const Buffer& declared = module_.buffers.at(buffer);
  const std::string type = is_paired(buffer) ? type_name(declared.type, 2) : storage_name(declared.type);
  const std::string bounds = array_bounds(declared, is_paired(buffer) ? 2 : 1);
  if (declared.space == Space::Private) return {{fmt::format("{} {}{};", type, names_[buffer], bounds)}};
  ensure(declared.space == Space::Shared, "a kernel declares private and shared buffers");
  used_places_.insert(shared_);
  const std::string pointer = declared.shape.size() > 1
                                  ? fmt::format("{} (*){}", type, bounds.substr(bounds.find(']') + 1))
                                  : type + "*";
  const Code address = infix({shared_}, "+", print(declared.offset));
  return {{fmt::format("const auto {} = {};", names_[buffer], converted(pointer, address).text)}};
}

Lines CudaPrinter::print_loop(const For& loop) {
  if (loop.unroll == 0) return plain_loop(loop, "");
  const std::optional<int64_t> extent = as_integer(simplify(loop.end - loop.begin));
  const bool is_whole = extent && loop.unroll >= ceil_div(*extent, loop.step);
  return plain_loop(loop, is_whole ? "#pragma unroll" : fmt::format("#pragma unroll {}", loop.unroll));
}

std::string CudaPrinter::pointer_type(const std::string& buffer) {
  // __restrict__ would let a load move above the barrier behind which another thread stored the value.
  return fmt::format("{}{}*{}", traffic_.written.contains(buffer) ? "" : "const ",
                     storage_name(module_.buffers.at(buffer).type),
                     traffic_.passed.contains(buffer) ? "" : " __restrict__");
}

Lines CudaPrinter::place_definitions(const Kernel& kernel) const {
  const std::pair<const std::string&, std::string> places[] = {
      {shared_, fmt::format("extern __shared__ __align__({}) char {}[];", kSharedAlignment, shared_)},
      {thread_, fmt::format("__builtin_assume(threadIdx.x < {});\nconst int {} = threadIdx.x;",
                            kernel.threads, thread_)},
      // What comes from a shuffle is known to be the same throughout a warp, and may use uniform registers.
      {warp_, fmt::format("const int {0} = __shfl_sync({1}, threadIdx.x / {2}, 0);\n"
                          "__builtin_assume((unsigned){0} < {3});",
                          warp_, kWholeWarp.text, kWarpThreads, ceil_div(kernel.threads, kWarpThreads))},
      {block_, fmt::format("const int {} = blockIdx.x;", block_)},
      {blocks_, fmt::format("const int {} = gridDim.x;", blocks_)}};
  Lines lines;
  for (const auto& [name, definition] : places) {
    if (used_places_.contains(name)) append(lines, lines_of(definition));
  }
  return lines;
}

Lines CudaPrinter::kernel_opening(const Kernel& kernel) {
  Lines lines = concat(map_prefetches(kernel), place_definitions(kernel));
  for (const auto& [name, buffer] : module_.buffers) {
    if (buffer.space != Space::Workspace || !uses_.has(name)) continue;
    const Code address = infix({workspace_}, "+", print_wide(buffer.offset));
    lines.push_back({fmt::format("{} {} = {};", pointer_type(name), names_[name],
                                 converted(storage_name(buffer.type) + "*", address).text)});
  }
  return lines;
}

Lines CudaPrinter::print_kernel(const Kernel& kernel) {
  uses_ = {};
  used_places_.clear();
  kernel_ = &kernel;
  traffic_ = traffic_of(module_, kernel);
  // Whatever such a kernel reads may have been stored behind its fence.
  for (const auto& [name, buffer] : module_.buffers) {
    if (kernel.starts_early) traffic_.passed.insert(name);
  }
  const Lines body = print(kernel.body);

  const Signature& signature = module_.signature;
  std::vector<std::string> parameters;
  for (const ArrayArgument& array : signature.arrays)
    parameters.push_back(pointer_type(array.name) + " " + names_[array.name]);
  for (const ScalarArgument& scalar : signature.scalars)
    parameters.push_back(type_name(scalar.type) + " " + names_[scalar.name]);
  for (const Size& size : signature.sizes) {
    if (!size.fixed) parameters.push_back("int " + names_[size.name]);
  }
  if (needs_workspace(module_)) parameters.push_back("char* " + workspace_);
  for (const std::string& capture : kernel.captures) parameters.push_back("int " + names_[capture]);
  for (const TensorMap& map : kernel.maps)
    parameters.push_back(fmt::format("const __grid_constant__ {} {}", map_type(), names_[map.name]));

  Line head{fmt::format(R"(extern "C" __global__ void __launch_bounds__({}, 1))", kernel.threads)};
  if (kernel.cluster > 1) head.text += fmt::format(" __cluster_dims__({}, 1, 1)", kernel.cluster);
  return braced(concat({head}, parenthesized(names_.kernel(kernel.name), parameters)),
                concat(kernel_opening(kernel), body));
}

SourceCode CudaPrinter::print_file(bool with_launcher) {
  std::vector<Lines> functions;
  for (const Kernel& kernel : module_.kernels) functions.push_back(print_kernel(kernel));
  if (with_launcher) {
    include("cuda_runtime.h");
    index_variable_type_ = index_type_ = Type::I64;
    if (needs_workspace(module_)) functions.push_back(workspace_function());
    append(functions, launcher_helpers());
    functions.push_back(launcher());
  }
  return assemble(paragraphs(
      {opening_comment(with_launcher ? usage() : ""), includes(), definitions(), paragraphs(functions)}));
}

}  // namespace tw::codegen
