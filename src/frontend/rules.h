// Expands substitution rules, and turns every other call into an operation.
//
//   grad(d) := jinv[c,d]*dphi[q]
//   y[c] = sum(q, abs(grad(0)))        becomes        y[c] = sum(q, abs(jinv[c,0]*dphi[q]))
//
// A rule is a macro: its parameters shadow other names, and the rest are read where it is used.
#pragma once

#include "frontend/kernel.h"

namespace tw::frontend {

void expand_rules(Kernel& kernel);

}  // namespace tw::frontend
