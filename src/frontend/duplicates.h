// The option `dup=i`, which gives a statement a loop of its own: a new iname, with the constraints of `i`.
#pragma once

#include "frontend/kernel.h"

namespace tw::frontend {

void duplicate_inames(Kernel& kernel);

}  // namespace tw::frontend
