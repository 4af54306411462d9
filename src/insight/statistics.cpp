#include "insight/statistics.h"

namespace tw::insight {
namespace {

using census::Action;

void count_operations(const census::Census& census, Statistics& statistics) {
  std::map<std::pair<std::string, Type>, Count> counts;
  for (const Action& action : census.actions) {
    const census::Scope& scope = census.scopes[action.scope];
    if (action.kind != Action::Kind::Operation) continue;
    counts[{action.name, action.type}] += {scope.count * action.amount, scope.is_exact};
    if (action.flops > 0) statistics.flops += {scope.count * action.amount * action.flops, scope.is_exact};
    if (action.name == census::kTensorOperation) statistics.roofline.uses_tensor_cores = true;
  }
  for (const auto& [what, count] : counts) {
    if (count.value > 0) statistics.operations.push_back({what.first, what.second, count});
  }
  std::ranges::stable_sort(statistics.operations, std::greater(),
                           [](const OperationCount& row) { return row.count.value; });
}

/// Gives the bytes of the arrays that last for the whole call.
double count_traffic(const Subject& subject, Statistics& statistics) {
  std::map<Level, Traffic> levels;
  std::map<std::pair<Level, std::string>, Traffic> arrays;
  double lasting_bytes = 0;
  for (const census::Access& access : subject.census().accesses) {
    if (access.means == census::Means::Prefetch) continue;
    const std::string& name = access.cell->name;
    const Level level = subject.level_of(name);
    const Count bytes = subject.bytes_moved_by(access);
    for (Traffic* traffic : {&levels[level], &arrays[{level, name}]}) {
      traffic->level = level;
      (access.is_write ? traffic->written : traffic->read) += bytes;
    }
    const Space space = subject.module().buffers.at(name).space;
    if (space == Space::Argument || space == Space::Workspace) lasting_bytes += bytes.value;
  }
  for (const auto& [level, traffic] : levels) statistics.levels.push_back(traffic);
  for (const auto& [key, traffic] : arrays)
    statistics.arrays.push_back({key.second, subject.bytes_in(key.second), traffic});
  return lasting_bytes;
}

std::vector<std::string> why_estimated(const census::Census& census) {
  std::vector<std::string> reasons;
  if (census.trust == census::Trust::Unknown) {
    reasons.emplace_back(
        "Some conditions or bounds depend on values that the kernel computes. Such a condition counts as "
        "holding half the time, and such a loop as running once.");
  } else if (census.trust != census::Trust::Exact) {
    reasons.emplace_back("Some conditions or bounds depend on integer data, and are sampled.");
  }
  if (census.was_sampled)
    reasons.emplace_back("Some conditions or bounds are too irregular to be counted whole, and are sampled.");
  return reasons;
}

}  // namespace

Statistics statistics_of(const Subject& subject, const std::optional<Peaks>& measured) {
  Statistics statistics{.target = subject.target(), .notes = why_estimated(subject.census())};
  count_operations(subject.census(), statistics);
  const double lasting_bytes = count_traffic(subject, statistics);
  statistics.kernels = kernel_statistics_of(subject, statistics.notes);

  const Counts work = count_work(subject.kernel());
  statistics.needed_operations = work.operations.value_or(Count{statistics.flops.value, false});
  statistics.needed_bytes = work.bytes;
  statistics.roofline.operations = std::min(statistics.needed_operations.value, statistics.flops.value);
  const auto intensity = [&](double bytes) { return bytes > 0 ? statistics.roofline.operations / bytes : 0; };
  statistics.roofline.intensity = intensity(lasting_bytes);
  statistics.roofline.best_intensity = intensity(work.bytes.value);
  statistics.roofline.ceilings = ceilings_of(subject.kernel(), subject.target(), measured);
  return statistics;
}

}  // namespace tw::insight
