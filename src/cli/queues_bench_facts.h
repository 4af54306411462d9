// What `queues simulate` takes from a report of `queues bench --json`.
#pragma once

#include <filesystem>
#include <map>

#include "queues/simulate/scenario.h"

namespace tw::cli {

/// One kernel's.
struct MeasuredWorkload {
  std::string name;
  queues::simulate::Workload workload;
  /// Requests a second. They are only shown; the model never sees them.
  std::vector<std::pair<queues::Layout, double>> measured;

  [[nodiscard]] std::optional<double> measured_at(const queues::Layout& layout) const;
};

struct BenchFacts {
  std::optional<std::string> gpu;
  std::optional<int> rings;
  bool has_mps = false;
  std::map<std::string, double> constants;  // by name
  std::vector<MeasuredWorkload> workloads;
};

/// Throws an Error that names the file and the field.
BenchFacts read_bench_facts(const std::filesystem::path& file);

}  // namespace tw::cli
