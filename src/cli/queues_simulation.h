// A run of `queues simulate`, and what it prints. docs/command-line.md lists the fields.
#pragma once

#include "cli/queues_bench_facts.h"
#include "queues/simulate/comparison.h"

namespace tw::cli {

struct SimulatedWorkload : MeasuredWorkload {
  std::vector<queues::simulate::Row> rows;
};

struct Simulation {
  queues::simulate::Scenario common;
  /// By a constant's name: "measured" or "given". The others are assumed.
  std::map<std::string, std::string> bases;
  std::vector<queues::simulate::Policy> policies;
  size_t measured_policy = 0;  // the one that was in force when the measurements were made
  std::vector<SimulatedWorkload> workloads;

  [[nodiscard]] std::string basis_of(std::string_view constant) const;
};

std::string describe_simulation(const Simulation& simulation);
std::string simulation_json(const Simulation& simulation);

}  // namespace tw::cli
