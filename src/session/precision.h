// The precision that a user asks for, and the one that a schedule really uses.
#pragma once

#include "recipes/plan.h"

namespace tw {

/// "default", "split" or "tf32".
std::string_view name_of(Precision precision);
/// Throws an Error that lists the names.
Precision parse_precision(std::string_view name);

/// Whether a statement of `program` is marked for tensor cores.
bool uses_tensor_cores(const Program& program);
bool has_step(const Plan& plan, std::string_view name);
/// Program::precision only permits. This is Default unless the schedule takes up the offer.
Precision precision_used(const Plan& plan);

/// The floating-point types that `program` stores or computes in.
std::set<Type> float_types_of(const Program& program);
/// The same for a result line, with `used` in the place of f32: "f32", "bf16+f32", "tf32", "split"; "exact"
/// if there are none. `program` is unscheduled.
std::string precision_of(const Program& program, Precision used = Precision::Default);

}  // namespace tw
