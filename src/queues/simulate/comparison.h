// Policies side by side, over several layouts.
#pragma once

#include "queues/simulate/policies.h"

namespace tw::queues::simulate {

struct Row {
  Scenario scenario;
  /// On AMD, why the driver would find the runlist oversubscribed.
  std::vector<Reason> oversubscription;
  std::vector<Outcome> outcomes;  // one for each policy
};

/// One client alone comes first. Without `seconds`, each layout gets its usual time. Throws an Error at once
/// if that would take more than about a minute.
std::vector<Row> compare(const Scenario& common, std::vector<Layout> layouts,
                         const std::vector<Policy>& policies, std::optional<double> seconds = std::nullopt);

}  // namespace tw::queues::simulate
