#include "runtime/call_values.h"

#include <array>
#include <utility>

#include "ir/value.h"
#include "support/error.h"

namespace tw {

CallValues::CallValues(const Signature& signature)
    : scalars(signature.scalars.size()), assigned_(signature.sizes.size() + signature.scalars.size()) {}

void CallValues::assign(const Signature& signature, const Arguments& arguments) {
  ensure(arguments.sizes.size() == signature.sizes.size() && arguments.scalars.size() == scalars.size() &&
             arguments.arrays.size() == signature.arrays.size(),
         "a call has an argument for each entry of the signature");
  auto earlier = assigned_.begin();
  const auto update = [&](const std::string& name, int64_t value) {
    if (std::exchange(*earlier++, value) != value) set(name, value);
  };
  for (size_t i = 0; i < signature.sizes.size(); ++i) update(signature.sizes[i].name, arguments.sizes[i]);
  for (size_t i = 0; i < scalars.size(); ++i) {
    const ScalarArgument& scalar = signature.scalars[i];
    const Value value = value_of(arguments.scalars[i], scalar.type);
    store_element(scalar.type, &scalars[i], 0, value);
    update(scalar.name, value.integer);
  }
}

void CallValues::set(const std::string& name, int64_t value) {
  const auto [variable, is_new] = variables.try_emplace(name, value);
  if (std::exchange(variable->second, value) != value || is_new) ++version_;
}

int64_t CallValues::compute(const Expr& expr) const {
  Result& result = results_[&*expr];
  if (result.version != version_) result = {expr, compute_afresh(expr), version_};
  return result.value;
}

int64_t CallValues::compute_afresh(const Expr& expr) const {
  if (expr->op == Op::Var) return variables.at(expr->name);
  if (expr->op == Op::Integer || expr->op == Op::Real) return value_of(expr).integer;
  ensure(expr->op != Op::Load, "a GPU's host reads no array");
  std::array<Value, 3> operands{};
  for (size_t i = 0; i < expr->operands.size(); ++i) operands.at(i).integer = compute_afresh(expr[i]);
  return operation_of(expr)(operands[0], operands[1], operands[2]).integer;
}

}  // namespace tw
