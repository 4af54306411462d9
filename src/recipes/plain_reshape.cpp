// The plain recipe's rewrites that every machine wants.

#include <cmath>

#include "analysis/footprint.h"
#include "ir/reductions.h"
#include "recipes/fusion.h"
#include "recipes/gpu_habits.h"
#include "recipes/plain.h"
#include "support/algorithm.h"

namespace tw::plain {
namespace {

// A GPU runs a nest with no threads on one, so even short loops are worth a kernel of their own.
constexpr double kLeastPartedWork = 1024;
constexpr double kLeastWorkOfAPartedRow = 1 << 19;
constexpr int64_t kShortReducedLoop = 128;
// The terms in one piece of a reduction, if a CPU's thread or a GPU's block sums it; and if a GPU's thread
// does.
constexpr double kLeastPiece = 4096;
constexpr double kLeastPieceOfAThread = 32;
constexpr double kLargestPiece = 1 << 22;
// A CPU's thread adds its terms up one after another, and the error grows with their number.
constexpr double kMostTermsOfASum = 4096;
constexpr double kSumsOfAVectorLoop = 32;
constexpr double kLeastPiecesForAccuracy = 8;
constexpr double kElementsOfAMultiprocessor = 4096;

// Runs `rewrite`, which may turn the loop at `at` into several, and gives those.
std::vector<Path> loops_after(Scheduler& scheduler, const Path& at, const std::function<void()>& rewrite) {
  const auto siblings = [&] {
    return at.depth == 0 ? loops_in(scheduler.program().body, 0)
                         : LoopView(scheduler, {at.statement, at.depth - 1}).children();
  };
  const std::vector<Path> before = siblings();
  const std::string first = sites_in(LoopView(scheduler, at).loop().body).front().statement->id;
  const auto position = std::ranges::find(before, first, &Path::statement) - before.begin();
  rewrite();
  const std::vector<Path> after = siblings();
  return {after.begin() + position, after.end() - (std::ssize(before) - position - 1)};
}

// Cuts the loop beside the children that hold the two ends of an obstacle, or between them.
bool cut_at_obstacle(Scheduler& scheduler, const LoopView& view, const Conflict& obstacle) {
  std::vector<std::string> last_statements;
  std::vector<size_t> ends;
  for (const Node& child : view.loop().body) {
    const std::vector<Site> sites = sites_in(child);
    for (const Access* access : {&obstacle.first, &obstacle.second}) {
      if (std::ranges::count(sites, access->site.statement, &Site::statement) > 0)
        ends.push_back(last_statements.size());
    }
    last_statements.push_back(sites.back().statement->id);
  }
  const std::string name = view.loop().name;
  const auto cut_before = [&](size_t child) {
    return child > 0 && child < last_statements.size() &&
           scheduler.try_add("fission {} after {}", name, last_statements[child - 1]);
  };
  if (ends.front() < ends.back() && cut_before(ends.back())) return true;
  const bool before = cut_before(ends.front());
  return cut_before(ends.back() + 1) || before;
}

std::vector<Path> cut_all_obstacles(Scheduler& scheduler, const Path& at) {
  const std::vector<Path> parts = loops_after(scheduler, at, [&] {
    const LoopView view(scheduler, at);
    // An array that belongs to an iteration would be needed once for each.
    const auto is_array = [&](const std::string& local) {
      return !scheduler.program().shape_of(local).empty();
    };
    if (view.loop().body.size() == 1 || std::ranges::any_of(view.loop().locals, is_array)) return;
    if (const auto obstacle = view.obstacle()) cut_at_obstacle(scheduler, view, *obstacle);
  });
  if (parts.size() == 1) return {at};
  std::vector<Path> all;
  for (const Path& part : parts) append(all, cut_all_obstacles(scheduler, part));
  return all;
}

// Parts an ordered loop if that frees some of it.
std::vector<Path> part(Scheduler& scheduler, const Path& at, Report& report) {
  const LoopView view(scheduler, at);
  if (view.loop().body.size() == 1 || view.work() < kLeastPartedWork) return {at};
  const std::string name = view.loop().name;
  std::vector<Path> parts;
  const auto is_ordered = [&](const Path& path) {
    return LoopView(scheduler, path).freedom() == Freedom::Ordered;
  };
  const auto in_vain = scheduler.attempt([&] {
    without_large_temporaries(scheduler, [&] { parts = cut_all_obstacles(scheduler, at); });
    if (parts.size() == 1 || std::ranges::all_of(parts, is_ordered)) Scheduler::abandon("");
  });
  if (in_vain) return {at};
  append_unique(report.parted, name);
  return parts;
}

// Neighbouring lanes, and a GPU's neighbouring threads, should store neighbouring elements.
void follow_memory(Scheduler& scheduler, const Sweep& sweep) {
  const LoopView last(scheduler, sweep.last());
  Expr stored;
  for (const Site& site : last.sites()) {
    if (!stored || !site.statement->subscripts.empty()) stored = target_of(*site.statement);
  }
  const Nest loops = concat(slice(last.outer(), sweep.depth), {&last.loop()});
  const std::vector<std::string> dense = names_of(in_memory_order(loops, stored));
  if (dense != names_of(loops))
    scheduler.try_add("reorder {}", scheduler.references(last.path().statement, dense));
}

// How many iterations of a reduced loop make a piece, inside the independent loops of `sweep`. Empty if those
// loops occupy the machine by themselves and the sum stays accurate, or if the reduction is too short.
std::optional<int64_t> piece_length(const Scheduler& scheduler, const Sweep& sweep, const LoopView& reduced) {
  const Target& target = scheduler.target();
  const bool across = !sweep.loops.empty() && LoopView(scheduler, sweep.last()).strides().other == 0 &&
                      sweep.loops.back().extent >= 8;
  double tasks = sweep.iterations();
  double wanted = kTasksOfAThread * target.threads;
  double least = kLeastPiece;
  double most = kLargestPiece;
  if (target.is_gpu) {
    wanted = target.gpu.multiprocessors * (across ? kElementsOfAMultiprocessor : kBlocksOfAMultiprocessor);
    least = across ? kLeastPieceOfAThread : kLeastPiece;
    if (4 * tasks > wanted) return std::nullopt;
  } else {
    const double work = tasks * reduced.work();
    const int64_t tile_bytes =
        outgrows_cache(scheduler, reduced) ? kWideTileBytes : kVectorsOfATile * target.cpu.vector_bytes;
    if (across) tasks = std::ceil(tasks * sizeof(float) / static_cast<double>(tile_bytes));
    most = std::max((across ? 1 : kSumsOfAVectorLoop) * kMostTermsOfASum / reduced.work_of_iteration(), 1.0);
    const bool has_tasks = tasks >= target.threads || work < 2 * kLeastParallelWork;
    if (has_tasks && static_cast<double>(reduced.extent()) < kLeastPiecesForAccuracy * most)
      return std::nullopt;
  }
  const double length =
      std::max(static_cast<double>(reduced.extent()) * tasks / wanted, least / reduced.work_of_iteration());
  const int64_t rounded = power_of_two_above(static_cast<int64_t>(std::min(length, most)));
  return 2 * rounded <= reduced.extent() ? std::optional(rounded) : std::nullopt;
}

// for j, k: y[j] += ..   becomes   for k0, j, k1: pieces[k0,j] += ..;   for j, k0: y[j] += pieces[k0,j]
bool cut_into_pieces(Scheduler& scheduler, const Sweep& sweep, const Path& at, Report& report) {
  const LoopView view(scheduler, at);
  const Expr bounds = less(view.loop().begin, view.loop().end);
  if (view.reductions().empty() || mentions(bounds, view.outer()) || !loads_in(bounds).empty()) return false;
  const std::optional<int64_t> length = piece_length(scheduler, sweep, view);
  if (!length || view.freedom() != Freedom::Reduced) return false;

  const std::string name = view.loop().name;
  const std::vector<std::string> reductions = view.reductions();
  const std::vector<std::string> around = names_of(slice(view.outer(), at.depth - sweep.loops.size()));
  const auto refused = scheduler.attempt([&] {
    const std::string piece =
        *length == 1 ? name
                     : scheduler.split(at.statement, name, {*length}, {name + "_piece", name + "_in"})[0];
    if (!around.empty())
      scheduler.add("reorder {}", scheduler.references(at.statement, concat({piece}, around)));
    for (const std::string& id : reductions) {
      scheduler.add("rfactor {} {} as {}", id, scheduler.reference(id, piece),
                    scheduler.unused_name(scheduler.site(id).statement->array + "_pieces"));
    }
  });
  if (!refused) append_unique(report.pieces, name);
  return !refused;
}

// for t, j: x[t,j] = f(x[t-1,j])   becomes   for j, t,   so that a GPU needs one launch and not one for each
// t.
bool move_recurrence_inward(Scheduler& scheduler, const Path& at) {
  const LoopView view(scheduler, at);
  if (view.loop().body.size() > 1 || view.children().empty() || !view.loop().locals.empty()) return false;
  const LoopView next(scheduler, view.children().front());
  if (next.freedom() != Freedom::Independent || has_bounds_from(next.loop(), {&view.loop()})) return false;
  const Sweep sweep = sweep_at(scheduler, next.path());
  const std::vector<std::string> order = concat(loops_of(sweep.loops), {view.loop().name});
  return !scheduler.attempt([&] {
    nest_in_order(scheduler, at.statement, order);
    if (LoopView(scheduler, at).freedom() != Freedom::Independent ||
        sweep_at(scheduler, at).loops.size() < sweep.loops.size())
      Scheduler::abandon("");
  });
}

// Rows that are too few for the machine, and long: each pass gets a nest of its own, to be cut into pieces.
std::vector<Path> part_passes(Scheduler& scheduler, const Sweep& rows, Report& report) {
  const Target& target = scheduler.target();
  const LoopView row(scheduler, rows.last());
  const Path top{row.sites().back().statement->id, rows.depth};
  if (row.children().size() < 2 || rows.work_of_iteration < kLeastWorkOfAPartedRow ||
      2 * rows.iterations() > (target.is_gpu ? target.gpu.multiprocessors : target.threads)) {
    return {rows.path(0)};
  }
  std::vector<Path> parts{rows.path(0)};
  scheduler.attempt([&] {
    const Path last{top.statement, rows.last().depth};
    // Loops further out are known by their first statement, which has to stay.
    if (rows.depth == 0) inline_local_arrays(scheduler, last);
    std::vector<std::string> ends;
    for (const Node& child : LoopView(scheduler, last).loop().body)
      ends.push_back(sites_in(child).back().statement->id);
    ends.pop_back();
    parts = loops_after(scheduler, top, [&] {
      for (const std::string& end : ends)
        scheduler.add("fission {} after {}", scheduler.reference(end, rows.loops.front().loop), end);
    });
    append_unique(report.parted, rows.loops.front().loop);
  });
  return parts;
}

std::vector<Path> find_threads(Scheduler& scheduler, const Path& at, Report& report);

std::vector<Path> find_threads_in_all(Scheduler& scheduler, const std::vector<Path>& parts, Report& report) {
  std::vector<Path> all;
  for (const Path& path : parts) append(all, find_threads(scheduler, path, report));
  return all;
}

// `sweep` may have no loops. One cut may not be enough, if the outer reduced loop is short.
std::vector<Path> find_threads_inside(Scheduler& scheduler, const Sweep& sweep, const Path& at,
                                      const Path& inside, Report& report) {
  const bool is_short = LoopView(scheduler, inside).extent() < kShortReducedLoop;
  bool goes_on = false;
  std::vector<Path> parts = loops_after(scheduler, at, [&] {
    if (LoopView(scheduler, inside).freedom() != Freedom::Ordered) {
      goes_on = cut_into_pieces(scheduler, sweep, inside, report) && is_short;
    } else if (scheduler.target().is_gpu &&
               4 * sweep.iterations() < resident_threads(scheduler.target().gpu)) {
      goes_on = free_scatter(scheduler, inside, report);
    }
  });
  if (!goes_on) return parts;
  const Path first = parts.front();
  parts.erase(parts.begin());
  return concat(find_threads(scheduler, first, report), parts);
}

std::vector<Path> find_threads(Scheduler& scheduler, const Path& at, Report& report) {
  const Freedom freedom = LoopView(scheduler, at).freedom();
  if (freedom == Freedom::Reduced) return find_threads_inside(scheduler, {}, at, at, report);
  if (freedom == Freedom::Independent) {
    if (const Sweep written = sweep_at(scheduler, at); written.loops.size() > 1)
      follow_memory(scheduler, written);
    const Sweep sweep = sweep_at(scheduler, at);
    const std::vector<Path> inside = LoopView(scheduler, sweep.last()).children();
    if (inside.size() == 1) return find_threads_inside(scheduler, sweep, at, inside.front(), report);
    const std::vector<Path> passes = part_passes(scheduler, sweep, report);
    return passes.size() == 1 ? passes : find_threads_in_all(scheduler, passes, report);
  }
  const std::vector<Path> parts = part(scheduler, at, report);
  if (parts.size() == 1) {
    bool is_freed = false;
    std::vector<Path> freed =
        loops_after(scheduler, at, [&] { is_freed = free_scatter(scheduler, at, report); });
    if (is_freed) return freed;
    if (scheduler.target().is_gpu && move_recurrence_inward(scheduler, at)) return {at};
    for (const Path& child : LoopView(scheduler, at).children()) find_threads(scheduler, child, report);
    return parts;
  }
  return find_threads_in_all(scheduler, parts, report);
}

void sum_in_scalars(Scheduler& scheduler, const Path& at) {
  std::vector<std::string> ids;
  for (const Site& site : LoopView(scheduler, at).sites()) {
    const Statement& statement = *site.statement;
    if (!statement.is_reduction() || statement.subscripts.empty()) continue;
    const size_t depth = reduction_depth(site);
    if (depth > at.depth && depth + statement.reduced.size() == site.loops.size())
      ids.push_back(statement.id);
  }
  for (const std::string& id : ids) {
    const Site site = scheduler.site(id);
    scheduler.try_add("stage {} at {} in {} as {}", site.statement->array,
                      scheduler.reference(id, site.loops[reduction_depth(site) - 1]->name), id,
                      scheduler.unused_name(site.statement->array + "_total"));
  }
}

}  // namespace

std::vector<Path> reshape(Scheduler& scheduler, const Path& at, Report& report) {
  std::vector<Path> parts = find_threads(scheduler, at, report);
  for (const Path& path : parts) sum_in_scalars(scheduler, path);
  return parts;
}

}  // namespace tw::plain
