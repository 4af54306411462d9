// The plain recipe's threads and vectors on a CPU.

#include "recipes/plain.h"
#include "support/algorithm.h"

namespace tw::plain {
namespace {

constexpr int64_t kFewestLanes = 4;
constexpr int64_t kLongestUnrolledLoop = 8;
constexpr double kMostUnrolledInstances = 64;
// Partial sums are merged one by one, which this many rounds of vectors make up for.
constexpr int64_t kRoundsOfAPartialVector = 16;

// As many independent loops as it takes to occupy the threads, which leaves the innermost to vectors.
void share_chain(Scheduler& scheduler, const Path& first, Report& report) {
  Nest chain;
  double tasks = 1;
  const Sweep sweep = sweep_at(scheduler, first);
  for (size_t level = 0; level < sweep.loops.size(); ++level) {
    const LoopView view(scheduler, sweep.path(level));
    const bool enough = tasks >= kTasksOfAThread * scheduler.target().threads || view.children().empty();
    if (!chain.empty() && (enough || has_bounds_from(view.loop(), chain))) break;
    chain.push_back(&view.loop());
    tasks *= static_cast<double>(view.extent());
  }
  const bool uneven = has_loop(chain.back()->body, [&](const Loop& loop) {
    return mentions(extent_of(loop), chain) || !loads_in(extent_of(loop)).empty();
  });
  const std::vector<std::string> names = names_of(chain);
  if (scheduler.try_add("parallel {}{}", scheduler.references(first.statement, names),
                        uneven ? " dynamic" : "")) {
    append_unique(report.threads, names);
  }
}

void share_out(Scheduler& scheduler, const Path& at, Report& report) {
  const LoopView view(scheduler, at);
  const auto because = [&](const std::string& reason) {
    if (report.why_sequential.empty()) report.why_sequential = reason;
  };
  if (scheduler.target().threads == 1) {
    because("one thread was asked for");
  } else if (view.work() < kLeastParallelWork) {
    because("there is too little work for threads");
  } else if (const auto conflict =
                 find_race(scheduler.program(), view.loop(), view.outer(), Mapping::Parallel)) {
    because(conflict->describe({view.loop().name}));
    for (const Path& child : view.children()) share_out(scheduler, child, report);
  } else if (view.extent() == 1) {
    for (const Path& child : view.children()) share_out(scheduler, child, report);
    because(view.loop().name + " has one iteration");
  } else {
    share_chain(scheduler, at, report);
  }
}

// for j, k: t += x[k,j]   becomes   for j0, k, j1: t[j1] += x[k,j]
void vectorize_across(Scheduler& scheduler, const LoopView& view, int64_t lanes) {
  const std::string id = view.path().statement;
  const std::string name = view.loop().name;
  const std::string reference = view.reference();
  const std::vector<Path> inside = view.children();
  const int64_t widest = kWideTileBytes / scheduler.target().cpu.vector_bytes * lanes;
  const auto is_parallel = [](const Loop* loop) { return loop->marks.mapping == Mapping::Parallel; };
  const bool feeds_threads = is_parallel(&view.loop()) && std::ranges::none_of(view.outer(), is_parallel);
  const int64_t share = view.extent() / (feeds_threads ? scheduler.target().threads : 1);
  const int64_t width = std::clamp(outgrows_cache(scheduler, view) ? power_of_two_below(share) : 1,
                                   kVectorsOfATile * lanes, widest);
  const auto tile = [&] {
    const LoopView inner(scheduler, inside.front());
    const std::vector<std::string> reductions = inner.reductions();
    if (reductions.empty() || !inner.children().empty()) Scheduler::abandon("");
    const std::string reduced = inner.loop().name;
    const std::string across = scheduler.split(id, name, {width})[1];
    scheduler.add("reorder {}", scheduler.references(reductions.front(), {reduced, across}));
    scheduler.add("vectorize {} {}", across, lanes);
  };
  const bool is_wide = inside.size() == 1 && view.extent() >= kVectorsOfATile * lanes;
  if (!is_wide || scheduler.attempt(tile)) scheduler.add("vectorize {} {}", reference, lanes);
}

// for k: t += x[k]   becomes   for k0, k1: partial[k1] += x[k];   for k1: t += partial[k1]
void vectorize_along(Scheduler& scheduler, const LoopView& view, int64_t lanes) {
  const int64_t rounds = view.extent() / lanes;
  const bool is_narrow = std::ranges::any_of(view.sites(), [](const Site& site) {
    return site.statement->is_reduction() && bytes_of(site.statement->value->type) < 4;
  });
  if (rounds < 4 || is_narrow || !view.children().empty()) Scheduler::abandon("");
  const int64_t vectors = power_of_two_below(std::min(rounds / kRoundsOfAPartialVector, kVectorsOfATile));
  const std::vector<std::string> reductions = view.reductions();
  const std::string id = view.path().statement;
  const std::string lane = scheduler.split(id, std::string(view.loop().name), {vectors * lanes})[1];
  for (const std::string& reduction : reductions) {
    scheduler.add("rfactor {} {} as {}", reduction, scheduler.reference(reduction, lane),
                  scheduler.unused_name(reduction + "_lanes"));
  }
  scheduler.add("vectorize {} {}", scheduler.reference(id, lane), lanes);
}

// The innermost loops that will do. With `gathering`, a reduction will do even if some of its loads are
// strided.
bool vectorize(Scheduler& scheduler, const Path& at, bool gathering, Report& report) {
  bool done = false;
  for (const Path& child : LoopView(scheduler, at).children())
    done = vectorize(scheduler, child, gathering, report) || done;
  if (done) return true;

  const LoopView view(scheduler, at);
  const int64_t lanes = cpu_lanes(scheduler, view);
  const LoopView::Strides strides = view.strides();
  const bool is_dense =
      gathering ? strides.unit > 0 && !view.reductions().empty() : strides.other == strides.settled;
  if (view.extent() < kFewestLanes || !is_dense || !view.runs_in_lockstep()) return false;
  const Freedom freedom = view.freedom();
  if (freedom == Freedom::Ordered) return false;
  const std::string name = view.loop().name;
  if (scheduler.attempt([&] {
        (freedom == Freedom::Reduced ? vectorize_along : vectorize_across)(scheduler, view, lanes);
      }))
    return false;
  append_unique(report.vectors, name);
  return true;
}

// Gives whether they have their vectors too.
bool tile_sweeps(Scheduler& scheduler, const Path& at, Report& report) {
  const LoopView view(scheduler, at);
  if (view.freedom() != Freedom::Independent) {
    const std::vector<Path> children = view.children();
    const auto is_done = [&](const Path& child) { return tile_sweeps(scheduler, child, report); };
    return !children.empty() && std::ranges::count_if(children, is_done) == std::ssize(children);
  }
  const Sweep sweep = sweep_at(scheduler, at);
  if (try_recipe(scheduler, "a transpose", report, [&] { tile_transpose(scheduler, sweep, report); }))
    return true;

  if (!window_levels(sweep).empty()) {
    append_unique(report.kinds, std::string("a stencil"));
    scheduler.attempt([&] { block_stencil(scheduler, sweep, scheduler.target().cpu.l2_bytes); });
  } else {
    append_unique(report.kinds, std::string(sweep.has_long_loops ? "rows" : "a map"));
    reuse_values(scheduler, sweep);
  }
  return false;
}

// C compilers leave these rolled, and their counters and subscripts then cost more than their arithmetic.
void unroll_short_loops(Scheduler& scheduler, const Path& at) {
  for (const Path& child : LoopView(scheduler, at).children()) unroll_short_loops(scheduler, child);
  const LoopView view(scheduler, at);
  const Marks& marks = view.loop().marks;
  const bool is_plain = marks.mapping == Mapping::Sequential && marks.lanes == 1 && marks.unroll == 1;
  const auto is_rolled = [](const Loop& inner) { return inner.marks.unroll != Marks::kWhole; };
  if (is_plain && at.depth > 0 && constant_extent(view.loop()) > 1 && view.extent() <= kLongestUnrolledLoop &&
      view.work() <= kMostUnrolledInstances && !has_loop(view.loop().body, is_rolled)) {
    scheduler.try_add("unroll {}", view.reference());
  }
}

}  // namespace

void vectorize_on_cpu(Scheduler& scheduler, const Path& at, Report& report) {
  if (!vectorize(scheduler, at, false, report)) vectorize(scheduler, at, true, report);
}

void schedule_on_cpu(Scheduler& scheduler, const Path& at, Report& report) {
  const bool has_vectors = tile_sweeps(scheduler, at, report);
  share_out(scheduler, at, report);
  if (!has_vectors) vectorize_on_cpu(scheduler, at, report);
  unroll_short_loops(scheduler, at);
  prefetch_next_row(scheduler, at);
  stream_results(scheduler, at);
}

}  // namespace tw::plain
