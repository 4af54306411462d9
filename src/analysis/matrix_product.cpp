#include "analysis/matrix_product.h"

#include <fmt/core.h>

#include "support/algorithm.h"

namespace tw {

Expr operand_load(const Expr& factor) {
  const Expr& value = factor->op == Op::Cast && is_half(factor[0]->type) ? factor[0] : factor;
  return value->op == Op::Load ? value : Expr();
}

std::variant<MatrixProduct, std::string> as_matrix_product(const Site& site) {
  const Statement& statement = *site.statement;
  const Expr& term = statement.value;
  if (statement.reducer != Reducer::Sum || term->type != Type::F32 || term->op != Op::Mul ||
      !operand_load(term[0]) || !operand_load(term[1])) {
    return fmt::format("{} is no f32 sum of products of two array elements", statement.id);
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
