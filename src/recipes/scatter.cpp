// Updates of elements that several iterations share: histograms, scatter-adds, assembly.
//
// Where there are many updates for each element, threads or blocks gather them in private copies. Otherwise
// they are atomic, which costs a GPU little. A CPU's atomic update takes some twenty cycles, so few threads
// are better off leaving the loop to one.
#include "analysis/footprint.h"
#include "recipes/gpu_habits.h"
#include "recipes/plain.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::plain {
namespace {

constexpr double kLeastScatteredWork = 1024;
// Clearing a copy and passing it on should be small beside the updates that it takes.
constexpr double kLeastUpdatesOfACell = 2;
constexpr double kAtomicCost = 6;  // in statement instances
constexpr int64_t kLargestChunk = 1 << 22;
constexpr int64_t kWholeRounds = 1024;  // of any block's threads
constexpr int64_t kLargestSharedCopies = 48 << 10;

double likely_instances(const Scheduler& scheduler, const std::string& id, size_t depth) {
  const Site site = scheduler.site(id);
  double instances = 1;
  for (const Loop* loop : slice(site.loops, depth))
    instances *= static_cast<double>(scheduler.likely_extent(site, loop->name));
  return instances;
}

// Marks the updates that hold the loop back, and gives them. Abandons if anything else does.
std::vector<std::string> make_atomic(Scheduler& scheduler, const Path& at) {
  std::vector<std::string> ids;
  while (const auto obstacle = LoopView(scheduler, at).obstacle()) {
    if (!obstacle->commutes()) Scheduler::abandon("");
    const size_t marked = ids.size();
    for (const Access& access : accesses_to(obstacle->first.cell->name, LoopView(scheduler, at).sites())) {
      if (!access.site.statement->is_atomic && atomic_form(*access.site.statement))
        append_unique(ids, access.site.statement->id);
    }
    if (ids.size() == marked) Scheduler::abandon("");
    for (size_t number = marked; number < ids.size(); ++number) scheduler.add("atomic {}", ids[number]);
  }
  if (LoopView(scheduler, at).freedom() != Freedom::Independent) Scheduler::abandon("");
  return ids;
}

struct Updates {
  std::vector<std::string> ids;
  double instances = 0;
  double cells = 0;
  bool is_known = true;  // how many cells there are
};

Updates measure(const Scheduler& scheduler, const std::vector<std::string>& ids, size_t depth) {
  Updates updates{ids};
  for (const std::string& id : ids) {
    const std::string& array = scheduler.site(id).statement->array;
    updates.instances += likely_instances(scheduler, id, depth);
    updates.cells += likely_cells(scheduler, array);
    updates.is_known = updates.is_known && constant_size(scheduler.program().shape_of(array));
  }
  return updates;
}

// Cuts the loop into about so many chunks, with a copy in each. Gives the two loops, and then the copies.
std::vector<std::string> privatize_in_chunks(Scheduler& scheduler, const Path& at, const Updates& updates,
                                             int64_t chunks, std::string_view memory, Report& report) {
  const LoopView view(scheduler, at);
  const std::string name = view.loop().name;
  int64_t length = std::min(ceil_div(view.extent(), scheduler.knob("chunks", chunks)), kLargestChunk);
  if (length > kWholeRounds) length = round_up(length, kWholeRounds);
  std::vector<std::string> made =
      scheduler.split(at.statement, name, {length}, {name + "_chunk", name + "_in_chunk"});
  for (const std::string& id : updates.ids) {
    const std::string array = scheduler.site(id).statement->array;
    made.push_back(scheduler.unused_name(array + "_own"));
    scheduler.add("privatize {} at {} as {} {}", id, made.front(), made.back(), memory);
    append_unique(report.copies, array);
  }
  return made;
}

// With a known number of copies, they are added up afterwards, in a fixed order and with no atomics.
void merge_afterwards(Scheduler& scheduler, const std::vector<std::string>& made, const std::string& last) {
  const std::string& chunk = made.front();
  scheduler.add("fission {} after {}", chunk, last);
  const std::string merge = made.back() + "_out";
  std::vector<std::string> order = names_of(scheduler.site(merge).loops);
  std::ranges::stable_partition(order, [&](const std::string& loop) { return loop != chunk; });
  nest_in_order(scheduler, merge, order);
}

void free_on_cpu(Scheduler& scheduler, const Path& at, const Updates& updates, Report& report) {
  const LoopView view(scheduler, at);
  const double threads = scheduler.target().threads;
  if (updates.instances >= kLeastUpdatesOfACell * threads * updates.cells) {
    const bool is_counted = updates.is_known && constant_extent(view.loop()) && updates.ids.size() == 1 &&
                            view.extent() <= kLargestChunk * scheduler.target().threads;
    const std::string last = view.sites().back().statement->id;
    if (!is_counted) make_atomic(scheduler, at);
    const auto made = privatize_in_chunks(scheduler, at, updates, scheduler.target().threads, "heap", report);
    if (is_counted) merge_afterwards(scheduler, made, last);
    return;
  }
  if (view.work() + kAtomicCost * updates.instances >= threads * view.work()) Scheduler::abandon("");
  make_atomic(scheduler, at);
  for (const std::string& id : updates.ids)
    append_unique(report.atomics, scheduler.site(id).statement->array);
}

}  // namespace

bool free_scatter(Scheduler& scheduler, const Path& at, Report& report) {
  const Target& target = scheduler.target();
  const double least = target.is_gpu ? kLeastScatteredWork : 2 * kLeastParallelWork;
  if (LoopView(scheduler, at).work() < least || (!target.is_gpu && target.threads == 1)) return false;
  return try_recipe(scheduler, "a scatter", report, [&] {
    std::vector<std::string> ids;
    if (target.is_gpu) {
      for (const std::string& id : make_atomic(scheduler, at))
        append_unique(report.atomics, scheduler.site(id).statement->array);
      return;
    }
    // A trial, since private copies may make the marks needless.
    scheduler.attempt([&] {
      ids = make_atomic(scheduler, at);
      Scheduler::abandon("");
    });
    if (ids.empty()) Scheduler::abandon("");
    free_on_cpu(scheduler, at, measure(scheduler, ids, at.depth), report);
  });
}

void privatize_in_blocks(Scheduler& scheduler, const Sweep& sweep, Report& report) {
  const GpuMachine& machine = scheduler.target().gpu;
  std::vector<std::string> ids;
  const auto room = static_cast<double>(std::min(kLargestSharedCopies, machine.shared_bytes_per_block / 2));
  double bytes = 0;
  for (const Site& site : LoopView(scheduler, sweep.last()).sites()) {
    const Statement& statement = *site.statement;
    const double more = likely_cells(scheduler, statement.array) * bytes_of(statement.value->type);
    if (!statement.is_atomic || bytes + more > room) continue;
    const std::vector<Expr>& shape = scheduler.program().shape_of(statement.array);
    for (const Expr& length : shape) scheduler.wish_known(length);
    if (!constant_size(shape)) continue;
    ids.push_back(statement.id);
    bytes += more;
  }
  const Updates updates = measure(scheduler, ids, sweep.depth);
  const double most_blocks =
      updates.instances /
      (kLeastUpdatesOfACell * std::max<double>(updates.cells, static_cast<double>(block_threads(machine))));
  const double blocks = std::min({static_cast<double>(kBlocksOfAMultiprocessor * machine.multiprocessors),
                                  most_blocks, static_cast<double>(sweep.loops.front().extent)});
  if (ids.empty() || sweep.is_slanted || blocks < 2) Scheduler::abandon("");

  scheduler.explain("Each block gathers its updates in shared memory.");
  const auto made =
      privatize_in_chunks(scheduler, sweep.path(0), updates, static_cast<int64_t>(blocks), "shared", report);
  std::vector<std::string> inside = loops_of(sweep.loops);
  inside.front() = made[1];
  scheduler.add("grid {}", made.front());
  scheduler.add("parallel {}", scheduler.references(sweep.statement, inside));
  for (auto copy = made.begin() + 2; copy != made.end(); ++copy) {
    const std::vector<std::string> axes = names_of(slice(scheduler.site(*copy).loops, sweep.depth + 1));
    if (!axes.empty()) scheduler.add("parallel {}", join(axes, " "));
  }
  append_unique(report.blocks, made.front());
  append_unique(report.threads, inside);
  scheduler.require_lowerable(sweep.statement);
}

}  // namespace tw::plain
