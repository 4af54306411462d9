// GpuPrinter: buffers, and the loads and stores of scalars and vectors.
#include "codegen/gpu_printer.h"
#include "ir/simplify.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

using enum SourceMark::Kind;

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

bool is_global(Space space) {
  return space != Space::Private && space != Space::Shared;
}

Expr offset_as_written(const Buffer& buffer, const std::vector<Expr>& subscripts) {
  Expr offset;
  for (size_t axis = 0; axis < subscripts.size(); ++axis) {
    Expr term = subscripts[axis];
    if (buffer.strides.empty()) {
      if (offset) offset = offset * buffer.shape[axis];
    } else if (!is_integer(buffer.strides[axis], 1)) {
      term = term * buffer.strides[axis];
    }
    offset = offset ? offset + term : term;
  }
  return offset ? offset : integer(0);
}

std::vector<Expr> advanced(std::vector<Expr> subscripts, int elements) {
  subscripts.back() = simplify(subscripts.back() + elements);
  return subscripts;
}

}  // namespace

std::string GpuPrinter::pointer_type(Space space, const std::string& pointee) const {
  return fmt::format("{}{}*", is_global(space) ? syntax_.global_space : syntax_.shared_space, pointee);
}

Lines GpuPrinter::declaration(const std::string& buffer) {
  const Buffer& declared = module_.buffers.at(buffer);
  const std::string& name = names_[buffer];
  const std::string type = storage_name(declared.type);
  if (declared.space == Space::Private)
    return {{fmt::format("{} {}{};", type, name, array_bounds(declared))}};
  ensure(declared.space == Space::Shared, "a kernel declares private and shared buffers");
  const auto pointer = [&](const std::string& declarator) {
    if (declared.shape.size() <= 1) return pointer_type(Space::Shared, type) + declarator;
    const std::string bounds = array_bounds(declared);
    return fmt::format("{}{} (*{}){}", syntax_.shared_space, type, declarator,
                       bounds.substr(bounds.find(']') + 1));
  };
  const Code address = infix(print_place(Place::SharedMemory), "+", print(declared.offset));
  return {{fmt::format("{} = {};", syntax_.is_cpp ? "const auto " + name : pointer(" const " + name),
                       converted(pointer(""), address).text)}};
}

Code GpuPrinter::element(const std::string& buffer, const std::vector<Expr>& subscripts) {
  std::string text = names_[buffer];
  if (is_global(space_of(buffer))) {
    const Code offset = module_.is_simt ? print(offset_as_written(module_.buffers.at(buffer), subscripts))
                                        : global_offset(buffer, subscripts);
    return {fmt::format("{}[{}]", text, offset.text)};
  }
  if (space_of(buffer) == Space::Shared && subscripts.empty()) return {text + "[0]"};
  for (const Expr& index : subscripts) text += fmt::format("[{}]", print(index).text);
  return {text};
}

// A sum in 32 bits would be widened as a whole, for each access. Widened term by term, the terms of unrolled
// loops become the constant offset of the instruction, and all accesses share one address register.
Code GpuPrinter::wide_sum(const Expr& index) {
  if (index->op == Op::Add || index->op == Op::Sub) {
    const Code first = wide_sum(index[0]);
    const bool is_wide = index[0]->op == Op::Add || index[0]->op == Op::Sub || is_multiple(index[0]);
    return infix(is_wide ? first : converted(type_name(Type::I64), first), index->op == Op::Add ? "+" : "-",
                 wide_sum(index[1]));
  }
  return is_multiple(index) ? infix(print(integer(index[0]->integer, Type::I64)), "*", print(index[1]))
                            : print(index);
}

Code GpuPrinter::global_offset(const std::string& buffer, const std::vector<Expr>& subscripts) {
  const std::vector<Expr>& shape = module_.buffers.at(buffer).shape;
  if (size_fits_int(shape)) return wide_sum(flat_index(buffer, subscripts));
  // A subscript is less than its axis' length, so only the sum of them needs 64 bits.
  const auto along = [&](size_t axis, const Expr& index) {
    return length_fits_int(shape[axis]) ? print(index) : print_wide(index);
  };
  Code offset = along(0, subscripts[0]);
  if (shape.size() > 1) offset = converted(type_name(Type::I64), offset);
  for (size_t axis = 1; axis < shape.size(); ++axis) {
    offset = infix(offset, "*", along(axis, shape[axis]));
    if (!is_integer(subscripts[axis], 0)) offset = infix(offset, "+", along(axis, subscripts[axis]));
  }
  return offset;
}

Code GpuPrinter::pointer_to(SourceMark::Kind kind, const Expr& cell) {
  return prefix("&", access(kind, cell->name, cell->operands));
}

Expr GpuPrinter::scalar_in(const Expr& vector, int lane) {
  if (vector->op == Op::Load) return load(vector->name, vector->type, advanced(vector->operands, lane));
  return vector[vector->op == Op::Pack ? lane : 0];
}

Code GpuPrinter::lane_of(const Code& vector, Type /*type*/, int /*lanes*/, int64_t lane) {
  return postfix(vector, fmt::format(".s{:x}", lane));
}

Code GpuPrinter::print_vector(const Expr& expr) {
  if (expr->op == Op::Select && expr[0]->lanes == 1)
    return conditional(print(expr[0]), print(expr[1]), print(expr[2]));
  if (expr->op == Op::Load && space_of(expr->name) != Space::Private) {
    const std::string pointer =
        pointer_type(space_of(expr->name), "const " + type_name(expr->type, expr->lanes));
    return prefix("*", converted(pointer, pointer_to(Read, expr)));
  }
  ensure(expr->op == Op::Load || expr->op == Op::Pack || expr->op == Op::Broadcast,
         "a GPU only moves vectors");
  // A private array is read in parts, since a pointer of another type could cost it its registers.
  return gather(expr);
}

Code GpuPrinter::destination(const Store& store) {
  const Code address = prefix("&", access(Write, store.buffer, store.subscripts));
  if (store.value->lanes == 1) return address;
  return converted(pointer_type(space_of(store.buffer), type_name(store.value->type, store.value->lanes)),
                   address);
}

Code GpuPrinter::plain_store(const Store& store) {
  if (store.value->lanes == 1) return Printer::scalar_store(store);
  const Code value = print(store.value);
  return {fmt::format("{} = {}", prefix("*", destination(store)).text, value.text)};
}

Code GpuPrinter::remote_store(const Store& /*store*/) {
  bug("only CUDA has clusters");
}

Code GpuPrinter::scalar_store(const Store& store) {
  if (store.atomic) return atomic_store(store);
  if (store.rank) return remote_store(store);
  return store.streams && is_global(space_of(store.buffer)) ? streaming_store(store) : plain_store(store);
}

Lines GpuPrinter::vector_store(const Store& store) {
  ensure(!store.lane_count && !store.atomic, "a GPU stores whole vectors, and not atomically");
  if (space_of(store.buffer) != Space::Private)
    return {line(GpuPrinter::scalar_store(store).text + ";", store.statement, store.origin)};
  return scatter(store, 1, [&](const Code& vector, int lane) {
    return lane_of(vector, store.value->type, store.value->lanes, lane);
  });
}

Lines GpuPrinter::scatter(const Store& store, int lanes_in_part,
                          const std::function<Code(const Code& vector, int lane)>& part_at) {
  const int lanes = store.value->lanes;
  const auto statement = [&](const std::string& target, const Code& source) {
    return line(fmt::format("{} = {};", target, source.text), store.statement, store.origin);
  };
  const auto place = [&](int lane) {
    return access(Write, store.buffer, advanced(store.subscripts, lane)).text;
  };
  const Code value = print(store.value);
  if (lanes == lanes_in_part) return {statement(place(0), value)};
  const Code vector{"tw_vector"};
  Lines lines{statement(fmt::format("const {} {}", type_name(store.value->type, lanes), vector.text), value)};
  for (int lane = 0; lane < lanes; lane += lanes_in_part)
    lines.push_back(statement(place(lane), part_at(vector, lane)));
  return braced({}, std::move(lines));
}

std::string_view GpuPrinter::atomic_name(const Store& store) {
  return store.atomic == Op::Add ? "add" : store.atomic == Op::Min ? "min" : "max";
}

Code GpuPrinter::atomic_store(const Store& store) {
  const Code cell = destination(store);
  uses_.read.insert(store.buffer);
  const Code value = print(store.value);
  if (std::optional<Code> native = native_atomic(store, cell, value)) return *native;
  return invocation(swapping_loop(store), {cell, value});
}

// Most values lose to the cell's minimum or maximum, and so swap nothing.
std::string GpuPrinter::swapping_loop(const Store& store) {
  const Type type = store.value->type;
  const Type bits = integer_type(bytes_of(type), false);
  const Space space = space_of(store.buffer);
  const bool is_sum = store.atomic == Op::Add;
  const bool is_min = store.atomic == Op::Min;
  std::string name =
      fmt::format("tw_{}_atomic_{}{}", name_of(type), atomic_name(store), is_global(space) ? "" : "_shared");
  const std::string head =
      is_sum ? "for (;;) {\n  wanted.real = seen.real + value;"
             : fmt::format("while (value {} seen.real || seen.real != seen.real) {{", is_min ? '<' : '>');
  const std::string body = fmt::format(
      R"(union {{ {0} real; {1} bits; }} seen = {{*({2})cell}}, wanted = {{value}};
{3}
  const {1} found = {4}(({5})cell, seen.bits, wanted.bits);
  if (found == seen.bits) return;
  seen.bits = found;
}})",
      type_name(type), type_name(bits), pointer_type(space, "volatile " + type_name(type)), head,
      compare_and_swap(bits), pointer_type(space, type_name(bits)));
  define_function(
      name,
      fmt::format("void {}({} cell, {} value)", name, pointer_type(space, type_name(type)), type_name(type)),
      body);
  return name;
}

}  // namespace tw::codegen
