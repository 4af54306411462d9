// What a launch reads from Python: the part in square brackets, and the arguments.
#pragma once

#include <nanobind/nanobind.h>

#include <span>

#include "ir/simt.h"
#include "ir/value.h"
#include "runtime/executable.h"

namespace tw::python {

namespace nb = nanobind;

struct LaunchOptions {
  simt::Geometry geometry;
  StreamHandle stream = nullptr;
};

/// Of (blocks, threads), (blocks, threads, stream) or (blocks, threads, stream, shared_bytes).
LaunchOptions read_launch_options(nb::handle subscript);

/// The part of a DeviceNDArray that a launch needs.
struct DeviceArray {
  uintptr_t address = 0;
  std::vector<int64_t> shape;
  std::vector<int64_t> strides;  // in bytes
  int64_t kind = 0;              // positive, and the same for arrays that one variant of a kernel serves
};

constexpr size_t kMostOperandAxes = 8;

/// A number or an array. It has no initialisers, so that a launch can keep many on its stack for nothing.
struct Operand {
  int64_t kind;  // as a DeviceArray's; negative for everything else
  Type type;     // of a number
  int64_t bits;  // its Value, or the array's address
  const int64_t* shape;
  const int64_t* strides;
  std::array<int64_t, 2 * kMostOperandAxes> foreign_axes;  // what those point to, for another library's array
};

/// False if Python has to look at it first: it is a host's array, say, or a tuple.
bool read_operand(nb::handle argument, StreamHandle stream, Operand& operand);

void bind_operands(nb::module_& module);

}  // namespace tw::python
