// The plain recipe's threads and vectors on a CPU.
#include <bit>

#include "recipes/plain.h"
#include "support/algorithm.h"

namespace tw::plain {
namespace {

constexpr int64_t kFewestLanes = 4;
// Partial sums are merged one by one, which this many rounds of vectors make up for.
constexpr int64_t kRoundsOfAPartialVector = 16;

bool has_bounds_from(const Loop& loop, const Nest& loops) {
  return mentions(less(loop.begin, loop.end), loops);
}

// As many independent loops as it takes to occupy the threads, which leaves the innermost to vectors.
void share_chain(Scheduler& scheduler, const Path& first, Report& report) {
  Nest chain;
  double tasks = 1;
  for (const Path& path : independent_chain(scheduler, first)) {
    const LoopView view(scheduler, path);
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
    for (const std::string& name : names) append_unique(report.threads, name);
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
  } else if (const auto conflict = carried_conflict(scheduler.program(), view.loop(), view.outer())) {
    because(conflict->describe({view.loop().name}));
    for (const Path& child : view.children()) share_out(scheduler, child, report);
  } else if (view.extent() == 1) {
    for (const Path& child : view.children()) share_out(scheduler, child, report);
    because(view.loop().name + " has one iteration");
  } else {
    share_chain(scheduler, at, report);
  }
}

int64_t lanes_for(const Scheduler& scheduler, const LoopView& view) {
  int widest = 4;
  for (const Site& site : view.sites()) {
    visit(site.statement->value, [&](const Expr& node) {
      if (node->type != Type::Index) widest = std::max(widest, bytes_of(node->type));
    });
  }
  return std::min<int64_t>(scheduler.target().cpu.vector_bytes / widest,
                           static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(view.extent()))));
}

// Whether neighbouring iterations take the same way through the body.
bool runs_in_lockstep(const LoopView& view) {
  const auto strays = [&](const Loop& inner) {
    return inner.marks.mapping != Mapping::Sequential || has_bounds_from(inner, {&view.loop()});
  };
  return !has_loop(view.loop().body, strays) && std::ranges::all_of(view.sites(), [](const Site& site) {
    return loads_in(conjunction(site.statement->conditions)).empty();
  });
}

// for j, k: t += x[k,j]   becomes   for j0, k, j1: t[j1] += x[k,j]
void vectorize_across(Scheduler& scheduler, const LoopView& view, int64_t lanes) {
  const std::string id = view.path().statement;
  const std::string name = view.loop().name;
  const std::string reference = view.reference();
  const std::vector<Path> inside = view.children();
  const auto tile = [&] {
    const LoopView inner(scheduler, inside.front());
    const std::vector<std::string> reductions = inner.reductions();
    if (reductions.empty() || !inner.children().empty()) Scheduler::abandon("");
    const std::string reduced = inner.loop().name;
    const std::string across = scheduler.split(id, name, {kVectorsOfATile * lanes})[1];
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
  const auto vectors = static_cast<int64_t>(std::bit_floor(
      static_cast<uint64_t>(std::clamp<int64_t>(rounds / kRoundsOfAPartialVector, 1, kVectorsOfATile))));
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
  const int64_t lanes = lanes_for(scheduler, view);
  const LoopView::Strides strides = view.strides();
  const bool is_dense = gathering ? strides.unit > 0 && !view.reductions().empty() : strides.other == 0;
  if (view.extent() < kFewestLanes || !is_dense || !runs_in_lockstep(view)) return false;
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

}  // namespace

void vectorize_on_cpu(Scheduler& scheduler, const Path& at, Report& report) {
  if (!vectorize(scheduler, at, false, report)) vectorize(scheduler, at, true, report);
}

void schedule_on_cpu(Scheduler& scheduler, const Path& at, Report& report) {
  share_out(scheduler, at, report);
  vectorize_on_cpu(scheduler, at, report);
}

}  // namespace tw::plain
