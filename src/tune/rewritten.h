// Source that a model wrote in the place of a schedule. Nothing about it is proved, so only a confined worker
// may build or run it.
//
// For a CPU it is a C file with the naive kernel's function. For CUDA it is a file of kernels with the naive
// ones' parameters, and since NVRTC compiles no host code, comments say how they are launched:
//
//   // launch matmul_kernel0 grid=16,16 block=32,8 shared=0
#pragma once

#include <array>

#include "measure/error_model.h"
#include "runtime/executable.h"

namespace tw::tune {

/// Where rewriting starts: the loops as they are written, and on a GPU with a thread for each element of the
/// result. `program` is unscheduled, with fixed sizes. Throws an Error if the target has no such mode.
std::string naive_source(const Program& program, const Target& target);

/// Throws an Error with the compiler's messages.
std::unique_ptr<Executable> build_rewritten(const std::string& source, const Program& program,
                                            const Target& target);

/// It is held to what a schedule would be allowed at the precision that was asked for.
ErrorModel error_model_of_source(const Program& program, const Target& target);

struct LaunchLine {
  std::string kernel;
  std::array<unsigned, 3> grid{1, 1, 1};
  std::array<unsigned, 3> block{1, 1, 1};
  unsigned shared_bytes = 0;
};

/// Throws an Error if there are none, or one cannot be read.
std::vector<LaunchLine> launch_lines_in(const std::string& source);

}  // namespace tw::tune
