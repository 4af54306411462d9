// The options of a statement or a `with` block: `{id=load, dep=init:clear_*, if=live}`.
#pragma once

#include "frontend/kernel.h"

namespace tw::frontend {

/// Adds to `options`, which holds those of the enclosing blocks.
void parse_options(Tokens& tokens, Warnings& warnings, Options& options);

}  // namespace tw::frontend
