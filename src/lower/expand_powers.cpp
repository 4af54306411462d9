// x**2, x**3 and x**4 become products. Those are within 2 ulp, as `pow` is, which takes some fifty
// instructions.
#include "analysis/indices.h"
#include "lower/blocks.h"

namespace tw::lowering {
namespace {

// The base is written out for each factor, so powers of powers must not grow without bound.
constexpr size_t kLargestBase = 64;

Expr expanded(const Expr& node) {
  if (node->op != Op::Call || node->function != Function::Pow || node[1]->op != Op::Real ||
      count_nodes(node[0]) > kLargestBase) {
    return node;
  }
  const Expr square = node[0] * node[0];
  const double exponent = node[1]->real;
  if (exponent == 2) return square;
  if (exponent == 3) return square * node[0];
  return exponent == 4 ? square * square : node;
}

}  // namespace

void expand_powers(Context& context) {
  if (!context.options.fuse_multiply_add) return;
  for_each_body(context.module, [](Block& body, const Ranges&) {
    change_expressions(body, [](const Expr& expr) { return rewrite(expr, expanded); });
  });
}

}  // namespace tw::lowering
