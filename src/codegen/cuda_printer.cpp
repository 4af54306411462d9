// CudaPrinter: the kernels.
#include "codegen/cuda_printer.h"

#include <cmath>

#include "ir/simplify.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

constexpr int64_t kLargestInt = std::numeric_limits<int32_t>::max();

/// float2, float4 or double2.
bool is_builtin_vector(Type type) {
  return type == Type::F32 || type == Type::F64;
}

Code member(const Code& vector, Type type, int64_t lane) {
  return postfix(vector,
                 is_builtin_vector(type) ? fmt::format(".{}", "xyzw"[lane]) : fmt::format(".lane[{}]", lane));
}

std::vector<Expr> advanced(std::vector<Expr> subscripts, int elements) {
  subscripts.back() = simplify(subscripts.back() + elements);
  return subscripts;
}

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

bool has_barrier(const Kernel& kernel) {
  bool found = false;
  visit(kernel.body,
        [&](const Instruction& instruction) { found = found || instruction.as<Barrier>() != nullptr; });
  return found;
}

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
  if (lanes == 1) return names.at(type);
  const int bytes = bytes_of(type) * lanes;
  ensure(bytes <= target_.gpu.vector_bytes, "a GPU's vector is no wider than its widest load");
  if (is_builtin_vector(type)) return names.at(type) + std::to_string(lanes);
  std::string name = short_name(type, lanes);
  define_type(
      name, fmt::format("struct alignas({}) {} {{ {} lane[{}]; }};", bytes, name, storage_name(type), lanes));
  return name;
}

std::string_view CudaPrinter::helper_qualifier(bool is_integer_arithmetic) const {
  // The launcher computes with integers too.
  return is_integer_arithmetic ? "static __host__ __device__ inline" : "static __device__ __forceinline__";
}

Code CudaPrinter::non_finite(double value, Type type) {
  const Code magnitude = invocation(helper(std::isnan(value) ? "nan" : "infinity", type), {});
  return value < 0 ? prefix("-", magnitude) : magnitude;
}

const Helper* CudaPrinter::find_helper(std::string_view name, Type type, int /*lanes*/) const {
  for (const std::span<const Helper> table : {cuda_helpers(), scalar_helpers()}) {
    for (const Helper& row : table) {
      if (row.name == name && (row.types & types(type)) != 0) return &row;
    }
  }
  return nullptr;
}

std::optional<Code> CudaPrinter::print_special(const Expr& expr) {
  switch (expr->op) {
    case Op::Var: return std::nullopt;
    case Op::ThreadIndex:
    case Op::BlockIndex: {
      (expr->op == Op::ThreadIndex ? uses_thread_ : uses_block_) = true;
      const Code name{expr->op == Op::ThreadIndex ? thread_ : block_};
      return index_type_ == Type::I32 ? name : converted(type_name(Type::Index), name);
    }
    case Op::Lane: {
      const Code value = member(print(expr[0]), expr->type, expr->integer);
      return expr->type == Type::Bool ? infix(value, "!=", {"0"}) : value;
    }
    case Op::And:
      // `&&` is compiled as a branch, which keeps the tests of an unrolled tile from being shared.
      if (expr->lanes > 1 || !loads_in(expr[1]).empty()) break;
      return infix(print(expr[0]), "&", print(expr[1]));
    default: break;
  }
  if (expr->lanes > 1) return print_vector(expr);
  if ((expr->op == Op::Min || expr->op == Op::Max) && is_float(expr->type)) {
    const std::string name = expr->op == Op::Min ? "fmin" : "fmax";
    return invocation(expr->type == Type::F32 ? name + "f" : name, print_operands(expr));
  }
  return std::nullopt;
}

Code CudaPrinter::print_vector(const Expr& expr) {
  const std::string type = type_name(expr->type, expr->lanes);
  if (expr->op == Op::Select && expr[0]->lanes == 1)
    return conditional(print(expr[0]), print(expr[1]), print(expr[2]));
  if (expr->op == Op::Load && module_.buffers.at(expr->name).space != Space::Private) {
    const Code address = prefix("&", access(SourceMark::Kind::Read, expr->name, expr->operands));
    return prefix("*", converted(fmt::format("const {}*", type), address));
  }
  ensure(expr->op == Op::Load || expr->op == Op::Pack || expr->op == Op::Broadcast,
         "a GPU only moves vectors");
  // A private array is read by element, since taking its address could cost it its registers.
  std::vector<Code> lanes;
  for (int i = 0; i < expr->lanes; ++i) {
    lanes.push_back(print(expr->op == Op::Load ? load(expr->name, expr->type, advanced(expr->operands, i))
                                               : expr[expr->op == Op::Pack ? i : 0]));
  }
  return {is_builtin_vector(expr->type) ? fmt::format("{}{{{}}}", type, comma_separated(lanes))
                                        : fmt::format("{}{{{{{}}}}}", type, comma_separated(lanes))};
}

Lines CudaPrinter::vector_store(const Store& store) {
  ensure(!store.lane_count, "a GPU stores whole vectors");
  const std::string type = type_name(store.value->type, store.value->lanes);
  const Code value = print(store.value);
  const auto place = [&](const std::vector<Expr>& subscripts) {
    return access(SourceMark::Kind::Write, store.buffer, subscripts);
  };
  const auto statement = [&](const Code& target, const Code& source) {
    return line(fmt::format("{} = {};", target.text, source.text), store.statement, store.origin);
  };
  if (module_.buffers.at(store.buffer).space != Space::Private) {
    return {statement(prefix("*", converted(type + "*", prefix("&", place(store.subscripts)))), value)};
  }
  const Code vector{"tw_vector"};
  Lines lines{statement({fmt::format("const {} {}", type, vector.text)}, value)};
  for (int i = 0; i < store.value->lanes; ++i) {
    lines.push_back(statement(place(advanced(store.subscripts, i)), member(vector, store.value->type, i)));
  }
  return braced({}, std::move(lines));
}

Code CudaPrinter::element(const std::string& buffer, const std::vector<Expr>& subscripts) {
  const Space space = module_.buffers.at(buffer).space;
  std::string text = names_[buffer];
  if (space != Space::Private && space != Space::Shared)
    return {fmt::format("{}[{}]", text, global_offset(buffer, subscripts).text)};
  if (space == Space::Shared && subscripts.empty()) return {text + "[0]"};
  for (const Expr& subscript : subscripts) text += fmt::format("[{}]", print(subscript).text);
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
  const std::string type = storage_name(declared.type);
  const std::string bounds = array_bounds(declared);
  if (declared.space == Space::Private) return {{fmt::format("{} {}{};", type, names_[buffer], bounds)}};
  ensure(declared.space == Space::Shared, "a kernel declares private and shared buffers");
  uses_shared_ = true;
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

Lines CudaPrinter::machine_instruction(const Instruction& instruction) {
  if (instruction.as<Barrier>() != nullptr) return {{"__syncthreads();"}};
  if (const auto* copy = instruction.as<AsyncCopy>()) return {async_copy(*copy)};
  if (instruction.as<AsyncCommit>() != nullptr)
    return {{R"(asm volatile("cp.async.commit_group;" ::: "memory");)"}};
  if (const auto* wait = instruction.as<AsyncWait>()) {
    return {{fmt::format(R"(asm volatile("cp.async.wait_group {};" ::: "memory");)", wait->pending)}};
  }
  if (const auto* touch = instruction.as<Touch>()) {
    const Space space = module_.buffers.at(touch->buffer).space;
    if (space == Space::Private || space == Space::Shared) return {};
    define_function("tw_prefetch", "void tw_prefetch(const void* address)",
                    R"(asm volatile("prefetch.global.L2 [%0];" :: "l"(__cvta_generic_to_global(address)));)");
    const Code address = prefix("&", access(SourceMark::Kind::Read, touch->buffer, touch->subscripts));
    return {line(invocation("tw_prefetch", {address}).text + ";")};
  }
  return launch(std::get<Launch>(instruction.content));
}

// PTX ISA, "cp.async": only a 16-byte copy may pass by the L1 cache (.cg). All or nothing is said by a
// predicate, which the instruction takes at no cost; any other part is said in bytes.
Line CudaPrinter::async_copy(const AsyncCopy& copy) {
  const int element_bytes = bytes_of(copy.source->type);
  const int bytes = element_bytes * copy.source->lanes;
  const Expr& count = copy.lane_count;
  std::vector<Code> arguments{
      prefix("&", access(SourceMark::Kind::Write, copy.buffer, copy.subscripts)),
      prefix("&", access(SourceMark::Kind::Read, copy.source->name, copy.source->operands))};
  std::string name = fmt::format("tw_copy_async_{}", bytes);
  std::string text =
      fmt::format("cp.async.{}.shared.global [%0], [%1], {}", bytes == 16 ? "cg" : "ca", bytes);
  std::string parameter;
  if (!count) {
    text += ";";
  } else if (count->op == Op::Select && is_integer(count[1], copy.source->lanes) && is_integer(count[2], 0)) {
    name += "_or_zero";
    text = "{.reg .pred zero; setp.eq.s32 zero, %2, 0; " + text + ", zero;}";
    parameter = "wanted";
    arguments.push_back(print(count[0]));
  } else {
    name += "_part";
    text += ", %2;";
    parameter = "bytes";
    arguments.push_back(print(simplify(count * element_bytes)));
  }
  define_function(
      name, fmt::format("void {}(void* to, const void* from{})", name, count ? ", int " + parameter : ""),
      fmt::format(R"(asm volatile("{}"
    :: "r"((unsigned)__cvta_generic_to_shared(to)), "l"(__cvta_generic_to_global(from)){}
    : "memory");)",
                  text, count ? R"(, "r"()" + parameter + ")" : ""));
  return line(invocation(name, arguments).text + ";", copy.statement, copy.origin);
}

std::string CudaPrinter::pointer_type(const std::string& buffer, const Kernel& kernel) {
  const bool is_written = uses_.written.contains(buffer);
  // __restrict__ would let a load move above the barrier behind which another thread stored the value.
  const bool passes_between_threads = is_written && uses_.read.contains(buffer) && has_barrier(kernel);
  return fmt::format("{}{}*{}", is_written ? "" : "const ", storage_name(module_.buffers.at(buffer).type),
                     passes_between_threads ? "" : " __restrict__");
}

Lines CudaPrinter::kernel_opening(const Kernel& kernel) {
  Lines lines;
  if (uses_shared_)
    lines.push_back({fmt::format("extern __shared__ __align__({}) char {}[];", kBufferAlignment, shared_)});
  if (uses_thread_) {
    lines.push_back({fmt::format("__builtin_assume(threadIdx.x < {});", kernel.threads)});
    lines.push_back({fmt::format("const int {} = threadIdx.x;", thread_)});
  }
  if (uses_block_) lines.push_back({fmt::format("const int {} = blockIdx.x;", block_)});
  for (const auto& [name, buffer] : module_.buffers) {
    if (buffer.space != Space::Workspace || !uses_.has(name)) continue;
    const Code address = infix({workspace_}, "+", print_wide(buffer.offset));
    lines.push_back({fmt::format("{} {} = {};", pointer_type(name, kernel), names_[name],
                                 converted(storage_name(buffer.type) + "*", address).text)});
  }
  return lines;
}

Lines CudaPrinter::print_kernel(const Kernel& kernel) {
  uses_ = {};
  uses_shared_ = uses_thread_ = uses_block_ = false;
  const Lines body = print(kernel.body);

  const Signature& signature = module_.signature;
  std::vector<std::string> parameters;
  for (const ArrayArgument& array : signature.arrays)
    parameters.push_back(pointer_type(array.name, kernel) + " " + names_[array.name]);
  for (const ScalarArgument& scalar : signature.scalars)
    parameters.push_back(type_name(scalar.type) + " " + names_[scalar.name]);
  for (const Size& size : signature.sizes) {
    if (!size.fixed) parameters.push_back("int " + names_[size.name]);
  }
  if (needs_workspace(module_)) parameters.push_back("char* " + workspace_);
  for (const std::string& capture : kernel.captures) parameters.push_back("int " + names_[capture]);

  const Line head{fmt::format(R"(extern "C" __global__ void __launch_bounds__({}, 1))", kernel.threads)};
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
    functions.push_back(launcher());
  }
  return assemble(paragraphs(
      {opening_comment(with_launcher ? usage() : ""), includes(), definitions(), paragraphs(functions)}));
}

}  // namespace tw::codegen
