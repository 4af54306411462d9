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

// An exact quotient has a branch in it, which keeps the elements of an unrolled tile from overlapping. Where
// the divisor has an exponential's error anyway, and the result is about to lose 13 bits or more, a quick one
// serves.
Expr with_quick_quotients(const Expr& node) {
  if (node->op != Op::Cast || !is_half(node->type)) return node;
  return rewrite(node, [](const Expr& part) {
    if (part->op != Op::Div || part->type != Type::F32) return part;
    bool is_inexact = false;
    visit(part[1], [&](const Expr& it) {
      is_inexact = is_inexact || (it->op == Op::Call && it->function == Function::Exp);
    });
    return is_inexact ? call(Function::QuickDivide, part->operands) : part;
  });
}

}  // namespace

void fuse_multiply_adds(Context& context) {
  if (!context.options.fuse_multiply_add || !(context.target.is_gpu || context.target.cpu.has_fma)) return;
  for_each_body(context.module, [&](Block& body, const Ranges&) {
    change_expressions(body, [&](const Expr& expr) {
      return rewrite(context.target.is_gpu ? rewrite(expr, with_quick_quotients) : expr, fused);
    });
  });
}

}  // namespace tw::lowering
