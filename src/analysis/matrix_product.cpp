#include "analysis/matrix_product.h"

#include <fmt/core.h>

#include "ir/value.h"
#include "support/algorithm.h"

namespace tw {

Expr operand_load(const Expr& factor) {
  const Expr& value = factor->op == Op::Cast && is_half(factor[0]->type) ? factor[0] : factor;
  return value->op == Op::Load ? value : Expr();
}

bool is_exact_in(const Expr& value, Type type) {
  const auto all_from = [&](size_t first) {
    return std::all_of(value->operands.begin() + static_cast<ptrdiff_t>(first), value->operands.end(),
                       [&](const Expr& operand) { return is_exact_in(operand, type); });
  };
  if (value->type == type || bytes_of(value->type) == 1) return true;
  switch (value->op) {
    case Op::Real: return to_double(from_double(value->real, type), type) == value->real;
    case Op::Select: return all_from(1);
    case Op::Call: return value->function == Function::Abs && is_float(value->type) && all_from(0);
    case Op::Cast:
    case Op::Neg:
    case Op::Min:
    case Op::Max: return is_float(value->type) && !is_half(value->type) && all_from(0);
    default: return false;
  }
}

std::variant<MatrixProduct, std::string> as_matrix_product(const Site& site) {
  const Statement& statement = *site.statement;
  const Expr& term = statement.value;
  const auto is_operand = [&](const Expr& factor) {
    return term->type == Type::F64 ? factor->op == Op::Load : term->type == Type::F32 && operand_load(factor);
  };
  if (statement.reducer != Reducer::Sum || term->op != Op::Mul ||
      !std::ranges::all_of(term->operands, is_operand)) {
    return fmt::format("{} is no {} sum of products of two array elements", statement.id,
                       term->type == Type::F64 ? "f64" : "f32");
  }
  if (site.loops.size() < MatrixProduct::kLoops || statement.subscripts.empty())
    return fmt::format("{} has no tile of rows, columns and terms", statement.id);

  const Expr target = target_of(statement);
  MatrixProduct product{.a = operand_load(term[0]), .b = operand_load(term[1])};
  for (const Loop* loop : slice(site.loops, site.loops.size() - MatrixProduct::kLoops)) {
    if (loop->body.size() != 1 || !loop->locals.empty())
      return fmt::format("loop {} holds more than {}", loop->name, statement.id);
    if (!is_integer(loop->begin, 0) || !constant_extent(*loop))
      return fmt::format("loop {} has no constant bounds from 0", loop->name);
    (mentions(target->operands.back(), loop->name) ? product.column
     : mentions(target, loop->name)                ? product.row
                                                   : product.depth) = loop;
  }
  const std::string mismatch = fmt::format(
      "the three innermost loops of {} are not its rows, its columns and its terms", statement.id);
  if (product.row == nullptr || product.column == nullptr || product.depth == nullptr) return mismatch;
  if (mentions(product.b, product.row->name)) std::swap(product.a, product.b);
  const auto spans = [&](const Expr& cell, const Loop* own, const Loop* other) {
    return mentions(cell, own->name) && mentions(cell, product.depth->name) && !mentions(cell, other->name);
  };
  if (!spans(product.a, product.row, product.column) || !spans(product.b, product.column, product.row))
    return mismatch;
  return product;
}

}  // namespace tw
