// C source to a loaded library or a static program, by the system's compilers.
#pragma once

#include <vector>

#include "support/dynamic_library.h"
#include "targets/target.h"

namespace tw {

/// $CC, which may hold options too, or else the first of cc, gcc and clang on PATH. Starts nothing. Throws an
/// Error that says how to get one if there is none.
std::vector<std::string> c_compiler();

/// The same for any machine. For another architecture it is $CC_aarch64 or the like, or else a cross compiler
/// on PATH. So it is for RISC-V's vectors, which need clang.
std::vector<std::string> c_compiler_for(const CpuMachine& machine);

/// Finds out by compiling, unless the cache knows that it does.
bool c_compiler_has_openmp(const CpuMachine& machine = {});

/// From the cache if it can, and then no process is started. If the compiler has no OpenMP, it says so on
/// stderr, once, and builds for one thread.
DynamicLibrary compile_and_load(const std::string& source, const Target& target, bool wants_openmp);

/// Likewise, but it gives the bytes of a static program: `source` with runner_program.h around it.
std::string compile_for_runner(const std::string& source, const Target& target, bool wants_openmp);

}  // namespace tw
