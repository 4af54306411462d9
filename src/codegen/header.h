// The header of an emitted C or CUDA file, for callers in C11 or C++.
//
// It declares the file's functions, whose parameters depend on the schedule: only some need scratch memory or
// a count of threads. It also defines NAME_run, whose parameters do not, so a caller outlives any tuning.
#pragma once

#include "codegen/codegen.h"

namespace tw {

/// Throws an Error for the other languages.
std::string emit_header(const Module& module, const Target& target);

}  // namespace tw
