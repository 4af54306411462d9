// Which queues are on the hardware. The real rules are in closed firmware, so these are assumptions.
#pragma once

#include <deque>
#include <limits>
#include <memory>

#include "queues/simulate/scenario.h"

namespace tw::queues::simulate {

constexpr double kNever = std::numeric_limits<double>::infinity();

struct Ring {
  std::deque<int> clients;  // whose kernels wait in it; the first is the one that may execute
  double resident_from = kNever;
};

struct Process {
  std::vector<Ring> rings;

  /// How many of its rings have work.
  [[nodiscard]] int busy_rings() const;
};

class Residency {
 public:
  virtual ~Residency() = default;

  /// Sets `resident_from` of the rings. Called after every event, and gives the time at which it has to be
  /// called even if nothing else happens.
  virtual double update(double now, std::vector<Process>& processes) = 0;
  /// A fresh runlist is read from its head, at this time.
  virtual void restart(double /*time*/) {}
};

std::unique_ptr<Residency> residency_for(const Scenario& scenario, Rules::Residency kind);

}  // namespace tw::queues::simulate
