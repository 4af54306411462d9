#include "queues/simulate/comparison.h"

#include "support/algorithm.h"
#include "support/error.h"

namespace tw::queues::simulate {
namespace {

constexpr double kMostEffort = 1e10;

}  // namespace

std::vector<Row> compare(const Scenario& common, std::vector<Layout> layouts,
                         const std::vector<Policy>& policies, std::optional<double> seconds) {
  if (seconds && *seconds < common.workload.kernel_seconds + common.workload.host_seconds)
    fail("the --duration is shorter than one request");
  std::erase(layouts, Layout{});
  layouts.insert(layouts.begin(), Layout{});
  std::vector<Rules> distinct;
  for (const Policy& policy : policies) append_unique(distinct, policy.rules);
  std::vector<Row> rows;
  double effort = 0;
  for (const Layout& layout : layouts) {
    Scenario& scenario = rows.emplace_back(Row{common}).scenario;
    scenario.layout = layout;
    scenario.seconds = seconds.value_or(usual_seconds(scenario));
    effort += effort_of(scenario) * static_cast<double>(distinct.size());
  }
  if (effort > kMostEffort) {
    fail(
        "that is {:.1f} times the events that one run simulates. Take a shorter --duration, or fewer clients "
        "or policies",
        effort / kMostEffort);
  }
  for (Row& row : rows) {
    const Scenario& scenario = row.scenario;
    const int processes = scenario.layout.processes;
    if (scenario.gpu.vendor == Vendor::Amd)
      row.oversubscription = oversubscription(scenario.gpu, processes, processes * scenario.queues());
    std::vector<Outcome> outcomes;
    for (const Rules& rules : distinct) outcomes.push_back(run(scenario, rules));
    for (const Policy& policy : policies)
      row.outcomes.push_back(outcomes[std::ranges::find(distinct, policy.rules) - distinct.begin()]);
  }
  return rows;
}

}  // namespace tw::queues::simulate
