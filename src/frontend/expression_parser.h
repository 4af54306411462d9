// Expressions of statements and rules. Operators group as in Python, with a warning wherever Loopy would
// read the same text differently.
#pragma once

#include "frontend/syntax.h"

namespace tw::frontend {

Syntax parse_expression(Tokens& tokens, Warnings& warnings);

/// A name, with its subscripts if it has any.
Syntax parse_target(Tokens& tokens, Warnings& warnings);

bool is_constant_name(std::string_view name);

}  // namespace tw::frontend
