// Decides what each name is, and who reads and writes it.
//
// Domains define inames and `<>` declares temporaries; every other name is an argument. One that is written
// or subscripted is an array. Of the rest, those in a domain, shape, assumption or subscript are sizes.
#pragma once

#include "frontend/kernel.h"

namespace tw::frontend {

/// Fills `kernel.symbols`. Only declared types are known afterwards.
void resolve_names(Kernel& kernel, Warnings& warnings);

}  // namespace tw::frontend
