// CudaPrinter: vectors, which only move data.
//
// A vector is made of *parts*, one for each register. A part is a lane, except that f16 and bf16 come in
// pairs, low half first, as tensor cores take them: a bf16x2 is an `unsigned`, and a bf16x8 is four of those.
#include "codegen/cuda_printer.h"
#include "ir/simplify.h"
#include "support/error.h"

namespace tw::codegen {
namespace {

using enum SourceMark::Kind;

/// float2, float4 or double2.
bool is_builtin_vector(Type type) {
  return type == Type::F32 || type == Type::F64;
}

int lanes_in_part(Type type) {
  return is_half(type) ? 2 : 1;
}

Code part_holding(const Code& vector, Type type, int lanes, int64_t lane) {
  if (is_builtin_vector(type)) return postfix(vector, fmt::format(".{}", "xyzw"[lane]));
  if (!is_half(type)) return postfix(vector, fmt::format(".lane[{}]", lane));
  return lanes == 2 ? vector : postfix(vector, fmt::format(".pair[{}]", lane / 2));
}

std::vector<Expr> advanced(std::vector<Expr> subscripts, int elements) {
  subscripts.back() = simplify(subscripts.back() + elements);
  return subscripts;
}

Expr half_of_pair(const std::vector<Expr>& subscripts) {
  return simplify(floor_mod(subscripts.back(), 2));
}

/// Of a Pack, a Broadcast or a Load.
Expr scalar_in(const Expr& vector, int lane) {
  if (vector->op == Op::Load) return load(vector->name, vector->type, advanced(vector->operands, lane));
  return vector[vector->op == Op::Pack ? lane : 0];
}

bool is_rounded_f32(const Expr& expr) {
  return expr->op == Op::Cast && expr[0]->type == Type::F32;
}

}  // namespace

std::string CudaPrinter::vector_type(Type type, int lanes) {
  const int bytes = bytes_of(type) * lanes;
  ensure(bytes <= target_.gpu.vector_bytes, "a GPU's vector is no wider than its widest load");
  if (is_builtin_vector(type)) return type_name(type) + std::to_string(lanes);
  std::string name = short_name(type, lanes);
  if (lanes == lanes_in_part(type)) {
    define_type(name, fmt::format("typedef unsigned {};  // the first is in the low half", name));
    return name;
  }
  const std::string parts = is_half(type) ? fmt::format("{} pair[{}]", type_name(type, 2), lanes / 2)
                                          : fmt::format("{} lane[{}]", storage_name(type), lanes);
  define_type(name, fmt::format("struct alignas({}) {} {{ {}; }};", bytes, name, parts));
  return name;
}

bool CudaPrinter::is_paired(const std::string& buffer) const {
  const Buffer& declared = module_.buffers.at(buffer);
  return declared.space == Space::Private && is_half(declared.type) && declared.lanes == 2;
}

bool CudaPrinter::is_half_of_pair(const Expr& expr) const {
  if (expr->op == Op::Lane) return is_half(expr->type);
  return expr->op == Op::Load && expr->lanes == 1 && is_paired(expr->name);
}

Code CudaPrinter::from_pair(std::string_view function, const Expr& half) {
  const bool is_lane = half->op == Op::Lane;
  const Code pair = is_lane ? part_holding(print(half[0]), half->type, half[0]->lanes, half->integer)
                            : access(Read, half->name, half->operands);
  const Code which = print(is_lane ? integer(half->integer % 2) : half_of_pair(half->operands));
  return invocation(helper(function, half->type, 2), {pair, which});
}

Code CudaPrinter::print_lane(const Expr& expr) {
  const Code value = part_holding(print(expr[0]), expr->type, expr[0]->lanes, expr->integer);
  return expr->type == Type::Bool ? infix(value, "!=", {"0"}) : value;
}

Code CudaPrinter::print_part(const Expr& vector, int first_lane) {
  const Expr low = scalar_in(vector, first_lane);
  if (!is_half(vector->type)) return print(low);
  if (vector->op == Op::Load && is_paired(vector->name)) return access(Read, low->name, low->operands);
  const Expr high = scalar_in(vector, first_lane + 1);
  if (target_.gpu.has_mma && is_rounded_f32(low) && is_rounded_f32(high))
    return invocation(helper("from_f32", vector->type, 2), {print(low[0]), print(high[0])});
  return invocation(helper("pack", vector->type, 2), {print(low), print(high)});
}

Code CudaPrinter::print_vector(const Expr& expr) {
  const std::string type = type_name(expr->type, expr->lanes);
  if (expr->op == Op::Select && expr[0]->lanes == 1)
    return conditional(print(expr[0]), print(expr[1]), print(expr[2]));
  if (expr->op == Op::Load && module_.buffers.at(expr->name).space != Space::Private)
    return prefix("*", converted(fmt::format("const {}*", type), pointer_to(Read, expr)));
  ensure(expr->op == Op::Load || expr->op == Op::Pack || expr->op == Op::Broadcast,
         "a GPU only moves vectors");
  // A private array is read in parts, since a pointer of another type could cost it its registers.
  std::vector<Code> parts;
  for (int i = 0; i < expr->lanes; i += lanes_in_part(expr->type)) parts.push_back(print_part(expr, i));
  if (parts.size() == 1) return parts.front();
  return {is_builtin_vector(expr->type) ? fmt::format("{}{{{}}}", type, comma_separated(parts))
                                        : fmt::format("{}{{{{{}}}}}", type, comma_separated(parts))};
}

Code CudaPrinter::scalar_store(const Store& store) {
  if (store.atomic) return atomic_store(store);
  if (streams(store)) return streaming_store(store);
  if (!is_paired(store.buffer)) return Printer::scalar_store(store);
  return invocation(helper("set_lane", store.value->type, 2),
                    {access(Write, store.buffer, store.subscripts), print(half_of_pair(store.subscripts)),
                     print(store.value)});
}

Lines CudaPrinter::vector_store(const Store& store) {
  ensure(!store.lane_count, "a GPU stores whole vectors");
  if (streams(store)) return {line(streaming_store(store).text + ";", store.statement, store.origin)};
  const Type type = store.value->type;
  const int lanes = store.value->lanes;
  const Code value = print(store.value);
  const auto place = [&](const std::vector<Expr>& subscripts) {
    return access(Write, store.buffer, subscripts);
  };
  const auto statement = [&](const Code& target, const Code& source) {
    return line(fmt::format("{} = {};", target.text, source.text), store.statement, store.origin);
  };
  if (module_.buffers.at(store.buffer).space != Space::Private) {
    const Code pointer = converted(type_name(type, lanes) + "*", prefix("&", place(store.subscripts)));
    return {statement(prefix("*", pointer), value)};
  }
  const bool paired = is_paired(store.buffer);
  if (paired && lanes == 2) return {statement(place(store.subscripts), value)};
  const Code vector{"tw_vector"};
  Lines lines{statement({fmt::format("const {} {}", type_name(type, lanes), vector.text)}, value)};
  for (int i = 0; i < lanes; i += paired ? 2 : 1) {
    Code part = part_holding(vector, type, lanes, i);
    if (is_half(type) && !paired) part = invocation(helper("lane", type, 2), {part, {std::to_string(i % 2)}});
    lines.push_back(statement(place(advanced(store.subscripts, i)), part));
  }
  return braced({}, std::move(lines));
}

}  // namespace tw::codegen
