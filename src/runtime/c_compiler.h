// C source to a loaded library, by the system's compiler.
#pragma once

#include <vector>

#include "support/dynamic_library.h"
#include "targets/target.h"

namespace tw {

/// $CC, which may hold options too, or else the first of cc, gcc and clang on PATH. Starts nothing. Throws an
/// Error that says how to get one if there is none.
std::vector<std::string> c_compiler();

/// Finds out by compiling, unless the cache knows that it does.
bool c_compiler_has_openmp();

/// From the cache if it can, and then no process is started. If the compiler has no OpenMP, it says so on
/// stderr, once, and builds for one thread.
DynamicLibrary compile_and_load(const std::string& source, const Target& target, bool wants_openmp);

}  // namespace tw
