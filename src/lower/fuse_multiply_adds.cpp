// a*b + c becomes one operation with one rounding. The compilers that read our source are told to fuse
// nothing themselves, so a kernel gives the same bits wherever the same choice is made here.
#include "lower/blocks.h"

namespace tw::lowering {
namespace {

Expr fused(const Expr& node) {
  if ((node->op != Op::Add && node->op != Op::Sub) || !is_float(node->type)) return node;
  const auto signed_as_node = [&](const Expr& operand) {
    return node->op == Op::Sub ? unary(Op::Neg, operand) : operand;
  };
  if (node[1]->op == Op::Mul) return call(Function::Fma, {signed_as_node(node[1][0]), node[1][1], node[0]});
  if (node[0]->op == Op::Mul) return call(Function::Fma, {node[0][0], node[0][1], signed_as_node(node[1])});
  return node;
}

}  // namespace

void fuse_multiply_adds(Context& context) {
  if (!context.options.fuse_multiply_add || !(context.target.is_gpu || context.target.cpu.has_fma)) return;
  for_each_body(context.module, [](Block& body, const Ranges&) {
    change_expressions(body, [](const Expr& expr) { return rewrite(expr, fused); });
  });
}

}  // namespace tw::lowering
