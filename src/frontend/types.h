// Gives every variable a type.
//
// An argument takes its declared type, else that of its data. An input with neither is f32, or i32 if it ends
// up where only an integer will do. An output or temporary takes the promotion of all that is assigned to it.
#pragma once

#include "frontend/kernel.h"

namespace tw::frontend {

/// Also annotates every expression.
void infer_types(Kernel& kernel, const std::map<std::string, Type>& data_types);

}  // namespace tw::frontend
