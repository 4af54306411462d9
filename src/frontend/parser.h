// The lines of a kernel file: declarations, rules, blocks and statements.
#pragma once

#include "frontend/kernel.h"

namespace tw::frontend {

Kernel parse_text(std::string_view text, Warnings& warnings);

}  // namespace tw::frontend
