// A size or scalar as a caller gives it, before it is known which type it must have.
#pragma once

#include "ir/signature.h"

namespace tw {

/// uint64_t only for what int64_t cannot hold.
using Number = std::variant<int64_t, uint64_t, double>;

/// Reads "12", "-0.5", "1e-3", "inf", "true" and the like.
std::optional<Number> parse_number(std::string_view text);

/// A number has no type of its own, and goes along with the arrays of its call, as Python's do in NumPy.
/// `default_type` is the one that the scalar has with no data.
Type weak_type(const Number& number, Type default_type, const std::vector<Type>& array_types);

/// Floats are rounded. Throws an Error about `name` if the type cannot hold the value.
ScalarValue convert_number(const std::string& name, const Number& number, Type type);

}  // namespace tw
