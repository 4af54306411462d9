// The C that is linked with a kernel to make a program for a runner, and what that program and we say.
//
// It prints kRunnerGreeting and, on the same line, its cores, the bytes of its RISC-V vectors and whether it
// is being emulated. Then it serves calls until its input ends. Every number is a little-endian int64_t:
//
//   a call       a RunnerCall, the sizes, the scalars, and for each array a RunnerArray and, if it is sent,
//   its bytes its answer   a RunnerAnswer, and the bytes of the arrays that are returned
#pragma once

#include <cstdint>
#include <string>

namespace tw {

constexpr std::string_view kRunnerGreeting = "tilewright-ready ";
constexpr int64_t kRunnerAnswerMark = 0x7477'616e'7377'6572;

/// The program's exit statuses after a signal. A shell or ssh would report the signal itself in ways of its
/// own.
constexpr int kRunnerFault = 101;
constexpr int kRunnerBadInstruction = 102;

struct RunnerCall {
  int64_t repetitions, threads, scratch_bytes, sizes, scalars, arrays;
};

struct RunnerArray {
  int64_t bytes;
  int64_t is_sent;  // else it is as the last call left it
  int64_t is_returned;
};

struct RunnerAnswer {
  int64_t mark;
  int64_t nanoseconds;
  int64_t overrun_array;  // the number of one beside which the kernel wrote, or -1
};

/// Defines `main`, which calls kEntryPoint.
std::string runner_program();

/// What clang's code for a parallel loop calls, on top of GCC's OpenMP library. Distributions ship that one
/// for other architectures, but not clang's own.
std::string_view clang_openmp_adapter();

}  // namespace tw
