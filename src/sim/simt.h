// Simulates the kernels of ir/simt.h.
#pragma once

#include "sim/simulator.h"

namespace tw {

/// Of a simulated grid that has a barrier of its own.
constexpr int64_t kMostCooperativeThreads = 65534;

constexpr int64_t volume_of(const simt::Extents& extents) {
  return extents[0] * extents[1] * extents[2];
}

struct SimtLaunch {
  simt::Geometry geometry;
  /// Gets each printed line, with its newline.
  std::function<void(const std::string&)> print = [](const std::string&) {};
  /// Called between blocks and in long loops. It may throw, which ends the simulation.
  std::function<void()> poll = [] {};
};

/// A thread has reached a Message of the kind Exception.
class KernelException : public SimulationFault {
 public:
  KernelException(const std::string& message, int exception)
      : SimulationFault(Kind::Exception, message), number(exception) {}

  int number;
};

/// Arrays are in host memory, and each argument points at its element with subscripts 0. Throws a
/// SimulationFault at the first fault.
void simulate(Module module, const Arguments& arguments, const SimtLaunch& launch);

}  // namespace tw
