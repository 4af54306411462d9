// a*b + c becomes one operation with one rounding. The compilers that read our source are told to fuse
// nothing themselves, so a kernel gives the same bits wherever the same choice is made here.
#include <numbers>

#include "lower/blocks.h"
#include "support/algorithm.h"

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

// x / (1 + exp(y)), just before 13 bits or more are rounded away. An exact quotient has a branch in it, which
// keeps the elements of an unrolled tile from overlapping, and this divisor has an exponential's error
// anyway. Beside the 1, an exponential that is flushed to 0 is not missed.
Expr with_quick_sigmoids(const Expr& node) {
  if (node->op != Op::Cast || !is_half(node->type)) return node;
  return rewrite(node, [](const Expr& part) {
    if (part->op != Op::Div || part->type != Type::F32 || part[1]->op != Op::Add) return part;
    const Expr one = real(1, Type::F32);
    const Expr& power = part[1][part[1][0] == one ? 1 : 0];
    if (!contains(part[1]->operands, one) || power->op != Op::Call || power->function != Function::Exp)
      return part;
    const Expr quick = call(Function::Exp2Flushed, {power[0] * real(std::numbers::log2e, Type::F32)});
    return call(Function::QuickDivide, {part[0], one + quick});
  });
}

}  // namespace

void fuse_multiply_adds(Context& context) {
  if (!context.options.fuse_multiply_add || !(context.target.is_gpu || context.target.cpu.has_fma)) return;
  for_each_body(context.module, [&](Block& body, const Ranges&) {
    change_expressions(body, [&](const Expr& expr) {
      return rewrite(context.target.is_gpu ? rewrite(expr, with_quick_sigmoids) : expr, fused);
    });
  });
}

}  // namespace tw::lowering
