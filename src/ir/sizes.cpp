#include "ir/sizes.h"

#include <algorithm>

namespace tw {

bool is_about_sizes(const Expr& condition, const Signature& signature) {
  bool only_sizes = true;
  visit(condition, [&](const Expr& node) {
    const bool is_size =
        node->op == Op::Var && std::ranges::count(signature.sizes, node->name, &Size::name) > 0;
    only_sizes =
        only_sizes && node->op != Op::Load && (is_size || node->op == Op::Integer || !node->operands.empty());
  });
  return only_sizes;
}

}  // namespace tw
