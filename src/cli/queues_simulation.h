// A run of `queues simulate`, and what it reads and prints. docs/queue-bench.md lists the fields.
#pragma once

#include <filesystem>
#include <map>

#include "queues/simulate/comparison.h"

namespace tw::cli {

/// One kernel's.
struct SimulatedWorkload {
  std::string name;
  queues::simulate::Workload workload;
  /// Requests a second, from a report of `queues bench`. They are only shown; the model never sees them.
  std::vector<std::pair<queues::Layout, double>> measured;
  std::vector<queues::simulate::Row> rows;

  [[nodiscard]] std::optional<double> measured_at(const queues::Layout& layout) const;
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

/// What the simulator takes from a report of `queues bench --json`.
struct BenchFacts {
  std::optional<std::string> gpu;
  std::optional<int> rings;
  bool has_mps = false;
  std::map<std::string, double> constants;  // by name
  std::vector<SimulatedWorkload> workloads;
};

/// Throws an Error that names the file and the field.
BenchFacts read_bench_facts(const std::filesystem::path& file);

std::string describe_simulation(const Simulation& simulation);
std::string simulation_json(const Simulation& simulation);

}  // namespace tw::cli
