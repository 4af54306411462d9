#include "insight/counters.h"

#include "support/algorithm.h"

namespace tw::insight {
namespace {

using Unit = Counter::Unit;
using Metrics = std::vector<std::string>;
using Prediction = std::optional<double>;

constexpr double kPercent = 0.01;
constexpr double kNanosecond = 1e-9;
constexpr double kWavefrontBytes = 128;

/// `scale` times the sum of `metrics`, over the sum of `divisors` if there are any.
struct Definition {
  std::string_view key;
  std::string_view label;
  Unit unit;
  double scale;
  Metrics metrics;
  Metrics divisors;
  Prediction (*predict)(const KernelStatistics&) = nullptr;
};

// The names follow the table in the Nsight Compute CLI manual that gives nvprof's metrics their successors.
const std::vector<Definition>& definitions() {
  const auto global = [](std::string_view what, std::string_view operation) {
    return fmt::format("l1tex__t_{}_pipe_lsu_mem_global_op_{}.sum", what, operation);
  };
  const auto wavefronts = [](std::string_view operation) {
    return fmt::format("l1tex__data_pipe_lsu_wavefronts_mem_shared{}.sum", operation);
  };
  const auto rate = [](const std::string& metric) { return metric + ".per_second"; };
  static const std::vector<Definition> all{
      {"seconds", "Time, with cold caches", Unit::Seconds, kNanosecond, {"gpu__time_duration.sum"}},
      {"achieved_occupancy",
       "Achieved occupancy",
       Unit::Share,
       kPercent,
       {"sm__warps_active.avg.pct_of_peak_sustained_active"}},
      {"theoretical_occupancy",
       "Theoretical occupancy",
       Unit::Share,
       kPercent,
       {"sm__maximum_warps_per_active_cycle_pct"},
       {},
       [](const KernelStatistics& kernel) -> Prediction {
         return static_cast<double>(kernel.occupancy.warps) /
                static_cast<double>(kernel.occupancy.most_warps);
       }},
      {"registers",
       "Registers a thread",
       Unit::Count,
       1,
       {"launch__registers_per_thread"},
       {},
       [](const KernelStatistics& kernel) -> Prediction { return kernel.registers; }},
      {"sm_efficiency",
       "SM efficiency",
       Unit::Share,
       kPercent,
       {"sm__cycles_active.avg.pct_of_peak_sustained_elapsed"}},
      {"sm_throughput",
       "Busiest SM unit",
       Unit::Share,
       kPercent,
       {"sm__throughput.avg.pct_of_peak_sustained_elapsed"}},
      {"global_load_throughput", "Global loads", Unit::BytesPerSecond, 1, {rate(global("bytes", "ld"))}},
      {"global_store_throughput", "Global stores", Unit::BytesPerSecond, 1, {rate(global("bytes", "st"))}},
      {"l2_throughput", "L2 cache", Unit::BytesPerSecond, 1, {"lts__t_bytes.sum.per_second"}},
      {"dram_throughput", "DRAM", Unit::BytesPerSecond, 1, {"dram__bytes.sum.per_second"}},
      {"shared_load_throughput",
       "Shared loads",
       Unit::BytesPerSecond,
       kWavefrontBytes,
       {rate(wavefronts("_op_ld"))}},
      {"shared_store_throughput",
       "Shared stores",
       Unit::BytesPerSecond,
       kWavefrontBytes,
       {rate(wavefronts("_op_st"))}},
      {"load_sectors",
       "Sectors a load",
       Unit::Ratio,
       1,
       {global("sectors", "ld")},
       {global("requests", "ld")},
       [](const KernelStatistics& kernel) { return kernel.load_sectors; }},
      {"store_sectors",
       "Sectors a store",
       Unit::Ratio,
       1,
       {global("sectors", "st")},
       {global("requests", "st")},
       [](const KernelStatistics& kernel) { return kernel.store_sectors; }},
      {"conflict_share",
       "Shared passes lost to conflicts",
       Unit::Share,
       1,
       {"l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum"},
       {wavefronts("")},
       [](const KernelStatistics& kernel) { return kernel.conflict_share; }},
  };
  return all;
}

std::optional<double> sum_of(const Metrics& names, const std::map<std::string, double>& metrics) {
  double sum = 0;
  for (const std::string& name : names) {
    const auto found = metrics.find(name);
    if (found == metrics.end()) return std::nullopt;
    sum += found->second;
  }
  return sum;
}

}  // namespace

std::vector<std::string> metrics_needed() {
  Metrics names;
  for (const Definition& definition : definitions()) {
    for (const std::string& name : concat(definition.metrics, definition.divisors))
      append_unique(names, name);
  }
  return names;
}

std::vector<Counter> counters_of(const std::map<std::string, double>& metrics,
                                 const KernelStatistics& predicted) {
  std::vector<Counter> counters;
  for (const Definition& definition : definitions()) {
    const std::optional<double> value = sum_of(definition.metrics, metrics);
    const double divisor = definition.divisors.empty() ? 1 : sum_of(definition.divisors, metrics).value_or(0);
    if (!value || divisor == 0) continue;
    counters.push_back({definition.key, definition.label, definition.unit,
                        definition.scale * *value / divisor,
                        definition.predict != nullptr ? definition.predict(predicted) : std::nullopt});
  }
  return counters;
}

}  // namespace tw::insight
