// What a schedule may do to a sum of f32 products, beyond adding its terms in any order.
//
// A variant is held to the model of what its schedule really does, not of what was asked for. So one that
// uses no tensor cores is still held to true f32 under `--precision tf32`, and none passes at a lower
// precision than its result line names.
//
//   narrow          one operand is rounded to 16 bits. That spares a product whose two operands are stored
//   so. tf32            both operands are cut to 11 significant bits. split           both are taken as two
//   11-bit parts, and the sum may round 4 times as badly as one in f32. tensor cores    partial sums are
//   truncated, so their errors do not cancel but grow with the depth.
#pragma once

#include "measure/estimate.h"
#include "recipes/plan.h"

namespace tw {

struct ErrorModel {
  Precision precision = Precision::Default;
  bool narrows = false;
  bool on_tensor_cores = false;
  /// A library that splits the depth may keep the partial sums in the type of a 16-bit result.
  std::optional<Type> partial_sums;

  bool operator==(const ErrorModel&) const = default;
};

ErrorModel error_model_of(const Plan& plan);

/// For the sum of `term`, in the unscheduled `program`.
Liberties liberties_of(const ErrorModel& model, const Program& program, const Expr& term);

}  // namespace tw
