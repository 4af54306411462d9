#include <span>

#include "insight/memory_rules.h"
#include "insight/statistics.h"
#include "runtime/nvrtc.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::insight {
namespace {

using census::Access;
using census::Action;
using census::Means;
using census::Scope;

/// Over all warps of a call.
struct Requests {
  double count = 0;
  double cost = 0;  // sectors or passes
  double least_cost = 0;
};

/// The samples are threads, so a request is picked as often as it has lanes. Dividing by those undoes that.
void add_requests(Requests& total, const Subject& subject, const Access& access) {
  const Scope& scope = subject.census().scopes[access.scope];
  if (scope.points.empty()) return;
  const std::span samples = std::span(scope.points).subspan(1);
  const double threads_each = subject.runs_of(access).value / static_cast<double>(samples.size());
  for (const census::Box& point : samples) {
    const census::Request request = census::request_at(subject.module(), subject.census(), access, point);
    if (request.lanes.empty()) continue;
    const double count = threads_each / static_cast<double>(request.lanes.size());
    total.count += count;
    if (subject.level_of(access.cell->name) == Level::Global) {
      total.cost += count * static_cast<double>(sectors_of(request.lanes, kSectorBytes).touched);
    } else {
      const Banks banks = banks_of(request.lanes, access);
      total.cost += count * static_cast<double>(banks.passes);
      total.least_cost += count * static_cast<double>(banks.fewest);
    }
  }
}

void add_request_costs(KernelStatistics& statistics, const Subject& subject, const Kernel& kernel) {
  if (kernel.threads == 1) return;
  Requests loads;
  Requests stores;
  Requests shared;
  for (const Access& access : subject.census().accesses) {
    if (subject.census().scopes[access.scope].kernel != &kernel) continue;
    if (!contains(std::array{Means::Plain, Means::AsyncCopy, Means::MatrixLoad}, access.means)) continue;
    const Level level = subject.level_of(access.cell->name);
    if (level == Level::Global) add_requests(access.is_write ? stores : loads, subject, access);
    if (level == Level::Shared) add_requests(shared, subject, access);
  }
  if (loads.count > 0) statistics.load_sectors = loads.cost / loads.count;
  if (stores.count > 0) statistics.store_sectors = stores.cost / stores.count;
  if (shared.count > 0) statistics.conflict_share = 1 - shared.least_cost / shared.cost;
}

Count ratio_of(const Count& total, const Count& parts) {
  return {parts.value > 0 ? total.value / parts.value : 0, total.is_exact && parts.is_exact};
}

void add_counts(KernelStatistics& statistics, const census::Census& census, const Kernel& kernel) {
  Count blocks;
  for (const Scope& scope : census.scopes) {
    // The device decides how many persistent blocks start.
    if (scope.kind == Scope::Kind::Blocks && scope.kernel == &kernel)
      blocks += {scope.count, scope.is_exact && !kernel.persistent};
  }
  Count barriers;
  Count waits;
  for (const Action& action : census.actions) {
    const Scope& scope = census.scopes[action.scope];
    const Count count{scope.count, scope.is_exact};
    if (action.kind == Action::Kind::Launch && action.name == kernel.name) statistics.launches += count;
    if (action.kind == Action::Kind::Barrier && scope.kernel == &kernel) barriers += count;
    if (action.kind == Action::Kind::SignalWait && scope.kernel == &kernel) waits += count;
  }
  const Count threads{blocks.value * kernel.threads, blocks.is_exact};
  statistics.blocks = ratio_of(blocks, statistics.launches);
  statistics.barriers = ratio_of(barriers, threads);
  statistics.signal_waits = ratio_of(waits, threads);
}

/// In the order of the module's kernels, or none.
std::vector<KernelReport> compiler_reports(const Subject& subject, std::vector<std::string>& notes) {
  constexpr std::string_view kUnknown = "Registers are not known, so the occupancy is an upper bound";
  if (subject.module().kernels.empty()) return {};
  if (subject.target().gpu.dialect != Dialect::Cuda) {
    notes.push_back(fmt::format("{}: only CUDA's compiler is asked for them.", kUnknown));
    return {};
  }
  try {
    return compile_cuda(subject.module(), subject.target()).report.kernels;
  } catch (const Error& error) {
    notes.push_back(fmt::format("{}: {}", kUnknown, error.what()));
    return {};
  }
}

}  // namespace

std::vector<KernelStatistics> kernel_statistics_of(const Subject& subject, std::vector<std::string>& notes) {
  const GpuMachine& machine = subject.target().gpu;
  const std::vector<KernelReport> reports = compiler_reports(subject, notes);
  std::vector<KernelStatistics> all;
  for (const Kernel& kernel : subject.module().kernels) {
    KernelStatistics statistics{
        .name = kernel.name, .threads = kernel.threads, .shared_bytes = kernel.shared_bytes};
    if (!reports.empty()) {
      statistics.registers = reports[all.size()].registers;
      statistics.spilled_bytes = reports[all.size()].stack_bytes;
    }
    add_counts(statistics, subject.census(), kernel);
    add_request_costs(statistics, subject, kernel);
    statistics.occupancy = occupancy_of(kernel, machine, statistics.registers);
    const int64_t resident = std::max<int64_t>(statistics.occupancy.blocks * machine.multiprocessors, 1);
    statistics.waves = statistics.blocks.value / static_cast<double>(resident);
    all.push_back(std::move(statistics));
  }
  return all;
}

}  // namespace tw::insight
