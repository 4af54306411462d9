// The steps that undo the ways in which a softmax can be spelled.
#include "ir/reductions.h"
#include "recipes/softmax.h"
#include "steps/definitions.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw {
namespace {

// Each round applies a step, and a kernel that needs more is not worth the time.
constexpr int kMostRounds = 32;

// Fuses the outermost loop that `other` does not share with the maximum, if one of its own matches that.
bool share_next_loop(Scheduler& scheduler, const std::string& maximum, const std::string& other) {
  const Site site = scheduler.site(maximum);
  const Site stranger = scheduler.site(other);
  const size_t depth = shared_depth(site.loops, stranger.loops);
  if (depth >= reduction_depth(site)) return false;
  const std::string own = site.loops[depth]->name;
  std::vector<std::string> alike;
  for (const Loop* loop : slice(stranger.loops, depth)) {
    if (loop->begin == site.loops[depth]->begin && loop->end == site.loops[depth]->end &&
        !contains(stranger.statement->reduced, loop->name)) {
      alike.push_back(loop->name);
    }
  }
  return std::ranges::any_of(alike, [&](const std::string& loop) {
    return !scheduler.attempt([&] {
      const std::string outermost = scheduler.site(other).loops[depth]->name;
      if (loop != outermost) scheduler.add("reorder {}.{} {}", other, loop, outermost);
      scheduler.add("fuse {}.{} {}.{}", maximum, own, other, loop);
    });
  });
}

// The statements that need the maximum, in program order; then those that give it an element for each row and
// key.
std::vector<std::string> relatives_of(const Program& program, const std::string& maximum) {
  const std::vector<Site> sites = sites_in(program.body);
  const auto anchor = std::ranges::find(sites, maximum, [](const Site& site) { return site.statement->id; });
  std::vector<std::string> relatives;
  std::set<std::string> arrays{anchor->statement->array};
  for (auto site = anchor + 1; site != sites.end(); ++site) {
    if (std::ranges::none_of(arrays, [&](const std::string& array) { return reads(*site, array); })) continue;
    relatives.push_back(site->statement->id);
    if (program.temporaries.contains(site->statement->array)) arrays.insert(site->statement->array);
  }
  arrays = {anchor->statement->array};
  for (auto site = std::reverse_iterator(anchor + 1); site != sites.rend(); ++site) {
    if (!arrays.contains(site->statement->array)) continue;
    relatives.push_back(site->statement->id);
    for (const Expr& cell : loads_in(site->statement->value)) {
      const Nest own = slice(site->loops, scope_depth(cell->name, site->loops));
      if (program.temporaries.contains(cell->name) &&
          std::ranges::all_of(own, [&](const Loop* loop) { return mentions(cell, loop->name); })) {
        arrays.insert(cell->name);
      }
    }
  }
  return relatives;
}

void gather_rows(Scheduler& scheduler, const std::string& maximum) {
  const std::vector<std::string> relatives = relatives_of(scheduler.program(), maximum);
  for (int round = 0; round < kMostRounds; ++round) {
    if (std::ranges::none_of(
            relatives, [&](const std::string& other) { return share_next_loop(scheduler, maximum, other); }))
      return;
  }
}

// A maximum or a total that is written inside another sum is computed anew for each of its terms.
void hoist_nested_reductions(Scheduler& scheduler, const std::string& maximum) {
  const std::vector<Site> sites = sites_beside(scheduler, maximum);
  std::vector<std::string> nested;
  for (const Site& site : sites) {
    const auto holds_it = [&](const Site& outer) {
      return outer.statement != site.statement && outer.statement->is_reduction() &&
             reduction_depth(outer) < reduction_depth(site) &&
             site.is_inside(*outer.loops[reduction_depth(outer)]);
    };
    if (site.statement->is_reduction() &&
        (site.statement->reducer == Reducer::Max || std::ranges::any_of(sites, holds_it)))
      nested.push_back(site.statement->id);
  }
  for (const std::string& id : nested) scheduler.try_add("hoist {}", id);
}

bool inline_an_operand(Scheduler& scheduler, const std::string& sum) {
  std::vector<std::string> writers;
  for (const Site& site : sites_beside(scheduler, sum)) {
    if (site.statement->reducer == Reducer::None && reads(scheduler.site(sum), site.statement->array))
      writers.push_back(site.statement->id);
  }
  return std::any_of(writers.rbegin(), writers.rend(),
                     [&](const std::string& id) { return scheduler.try_add("inline {}", id); });
}

}  // namespace

std::vector<Site> sites_beside(const Scheduler& scheduler, const std::string& statement) {
  const Nest outermost = slice(scheduler.site(statement).loops, 0, 1);
  return sites_in(outermost.front()->body, outermost);
}

Softmax prepare_softmax(Scheduler& scheduler, const std::string& maximum) {
  gather_rows(scheduler, maximum);
  hoist_nested_reductions(scheduler, maximum);
  for (int round = 0; round < kMostRounds && statement_ids(scheduler.program()).contains(maximum); ++round) {
    auto found = find_softmax(scheduler.program(), scheduler.site(maximum));
    if (auto* softmax = std::get_if<Softmax>(&found)) return std::move(*softmax);
    const std::string sum = std::get<Mismatch>(found).unfactored;
    if (sum.empty()) Scheduler::abandon(std::get<Mismatch>(found).reason);
    scheduler.explain("Divide once, after the sum.");
    if (!scheduler.try_add("factor {}", sum) && !inline_an_operand(scheduler, sum)) break;
  }
  Scheduler::abandon("");
}

std::vector<Path> merge_passes(Scheduler& scheduler, const std::string& maximum,
                               const std::string& arguments) {
  const Softmax softmax = std::get<Softmax>(find_softmax(scheduler.program(), scheduler.site(maximum)));
  std::set<std::string> passes{scheduler.site(maximum).loops.back()->name};
  for (const WeightedSum& sum : softmax.sums)
    passes.insert(scheduler.site(sum.statement).statement->reduced.front());
  const std::string row = scheduler.site(maximum).loops[softmax.depth - 1]->name;

  // `online` drops what nothing reads, and the recipes go on to name the sums.
  Program live = scheduler.program();
  erase_unread(live);
  for (const WeightedSum& sum : softmax.sums) {
    if (!statement_ids(live).contains(sum.statement))
      Scheduler::abandon(fmt::format("nothing uses the result of {}", sum.statement));
  }

  scheduler.explain("One pass over the keys, with a running maximum.");
  scheduler.add("online {} {}", maximum, arguments);
  std::vector<Path> left;
  const Loop* last = nullptr;
  for (const Site& site : sites_in(scheduler.program().body)) {
    const bool is_in_row = site.loops.size() > softmax.depth && site.loops[softmax.depth - 1]->name == row;
    if (!is_in_row || !passes.contains(site.loops[softmax.depth]->name) || site.loops[softmax.depth] == last)
      continue;
    last = site.loops[softmax.depth];
    left.push_back({site.statement->id, softmax.depth});
  }
  return left;
}

void take_one_pass(Scheduler& scheduler, const std::string& maximum, const std::string& arguments) {
  if (const std::vector<Path> left = merge_passes(scheduler, maximum, arguments); !left.empty())
    Scheduler::abandon(
        fmt::format("{} would still need a pass over the keys of its own", left.front().statement));
}

}  // namespace tw
