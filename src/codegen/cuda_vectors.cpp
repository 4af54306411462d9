// CudaPrinter: vectors.
//
// A vector is made of *parts*, one for each register. A part is a lane, except that f16 and bf16 come in
// pairs, low half first, as tensor cores take them: a bf16x2 is an `unsigned`, and a bf16x8 is four of those.
#include <fmt/core.h>

#include "codegen/cuda_printer.h"
#include "ir/simplify.h"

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

Expr half_of_pair(const std::vector<Expr>& subscripts) {
  return simplify(floor_mod(subscripts.back(), 2));
}

bool is_rounded_f32(const Expr& expr) {
  return expr->op == Op::Cast && expr[0]->type == Type::F32;
}

}  // namespace

std::string CudaPrinter::vector_type(Type type, int lanes) {
  if (is_builtin_vector(type)) return type_name(type) + std::to_string(lanes);
  std::string name = short_name(type, lanes);
  if (lanes == lanes_in_part(type)) {
    define_type(name, fmt::format("typedef unsigned {};  // the first is in the low half", name));
    return name;
  }
  const std::string parts = is_half(type) ? fmt::format("{} pair[{}]", type_name(type, 2), lanes / 2)
                                          : fmt::format("{} lane[{}]", storage_name(type), lanes);
  define_type(name, fmt::format("struct alignas({}) {} {{ {}; }};", bytes_of(type) * lanes, name, parts));
  return name;
}

bool CudaPrinter::is_paired(const std::string& buffer) const {
  const Buffer& declared = module_.buffers.at(buffer);
  return declared.space == Space::Private && is_half(declared.type) && declared.lanes == 2;
}

Lines CudaPrinter::declaration(const std::string& buffer) {
  if (!is_paired(buffer)) return GpuPrinter::declaration(buffer);
  const Buffer& declared = module_.buffers.at(buffer);
  return {{fmt::format("{} {}{};", type_name(declared.type, 2), names_[buffer], array_bounds(declared, 2))}};
}

/// In a buffer of pairs, it is the pair that holds the element.
Code CudaPrinter::element(const std::string& buffer, const std::vector<Expr>& subscripts) {
  std::vector<Expr> indices = subscripts;
  if (is_paired(buffer)) indices.back() = simplify(floor_div(indices.back(), 2));
  return GpuPrinter::element(buffer, indices);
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

Code CudaPrinter::lane_of(const Code& vector, Type type, int lanes, int64_t lane) {
  const Code part = part_holding(vector, type, lanes, lane);
  return is_half(type) ? invocation(helper("lane", type, 2), {part, {std::to_string(lane % 2)}}) : part;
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

Code CudaPrinter::gather(const Expr& vector) {
  const std::string type = type_name(vector->type, vector->lanes);
  std::vector<Code> parts;
  for (int i = 0; i < vector->lanes; i += lanes_in_part(vector->type)) parts.push_back(print_part(vector, i));
  if (parts.size() == 1) return parts.front();
  return {is_builtin_vector(vector->type) ? fmt::format("{}{{{}}}", type, comma_separated(parts))
                                          : fmt::format("{}{{{{{}}}}}", type, comma_separated(parts))};
}

Code CudaPrinter::scalar_store(const Store& store) {
  if (!is_paired(store.buffer)) return GpuPrinter::scalar_store(store);
  return invocation(helper("set_lane", store.value->type, 2),
                    {access(Write, store.buffer, store.subscripts), print(half_of_pair(store.subscripts)),
                     print(store.value)});
}

Lines CudaPrinter::vector_store(const Store& store) {
  if (!is_paired(store.buffer)) return GpuPrinter::vector_store(store);
  return scatter(store, 2, [&](const Code& vector, int lane) {
    return part_holding(vector, store.value->type, store.value->lanes, lane);
  });
}

}  // namespace tw::codegen
