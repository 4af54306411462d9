// Runs the thread-level IR on the CPU and reports what a GPU would get wrong in silence.
#pragma once

#include "ir/module.h"
#include "support/error.h"

namespace tw {

class SimulationFault : public Error {
 public:
  enum class Kind : uint8_t {
    Race,
    OutOfBounds,
    Uninitialised,
    Misaligned,
    Deadlock,
    MissingFence,
    EarlyExit,  // a block may end while something still uses its shared memory
    Illegal,    // an operand or a tensor map breaks a rule of the hardware
    // These two come only from the kernels of sim/simt.h.
    Divergence,  // their Deadlock
    Exception,
  };

  SimulationFault(Kind fault_kind, const std::string& message) : Error(message), kind(fault_kind) {}

  Kind kind;
};

/// Arrays are in host memory. Throws a SimulationFault at the first fault.
void simulate(const Module& module, const Arguments& arguments);

}  // namespace tw
