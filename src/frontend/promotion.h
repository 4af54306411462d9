// The type of an expression, given those of its variables, and conversions between types.
//
// Promotion is NumPy's, except that f32 with i32 is f32. Arithmetic purely of inames, sizes and small integer
// literals has type Index, and counts as i32 where it meets data. f16 and bf16 count as f32.
#pragma once

#include "frontend/kernel.h"

namespace tw::frontend {

Type promote(Type a, Type b);

/// The type that a variable needs to hold the result of an expression of this type.
Type storable(Type type);

/// The type in which arithmetic on values of this type is done: f32 for f16 and bf16.
Type widened(Type type);

/// Sets the `typing` of every node. It refuses nothing, since the types of variables may not be final.
void annotate(Syntax& root, const std::map<std::string, Symbol>& symbols);

/// The type in which an annotated comparison is made.
Type comparison_type(const Syntax& comparison);

/// A Cast, or a constant of the new type.
Expr convert(const Expr& value, Type type);

}  // namespace tw::frontend
