// hoist top:   for j: {for k: top = max(k, x[k]);  y[j] = x[j] - top}
//    becomes   for k: top = max(k, x[k]);  for j: y[j] = x[j] - top
//
// A reduction leaves the loops that its value does not depend on, with the temporaries that it is made from.
// Right if their inputs are ready before those loops and stay as they are.
#include "ir/reductions.h"
#include "steps/definitions.h"
#include "steps/draft.h"
#include "support/algorithm.h"

namespace tw {

void steps::hoist(Program& program, StepArguments& arguments) {
  const std::string id = arguments.statement();
  const Site site = site_of(program, id);
  const Statement& statement = *site.statement;
  if (!statement.is_reduction() || reduction_depth(site) + statement.reduced.size() != site.loops.size()) {
    refuse(id + " is no reduction whose own loops are the innermost",
           statement.is_reduction() ? "Use `hoist` before `reorder`" : "Try `extract` or `inline`");
  }
  std::string obstacle = id + " is in no loop but its own";
  for (size_t depth = 0; depth < reduction_depth(site); ++depth) {
    const Nest left = slice(site.loops, depth, reduction_depth(site));
    // The reads are safe only if the old statement ran at all.
    std::vector<Expr> runs;
    for (const Loop* loop : left) runs.push_back(less(loop->begin, loop->end));
    ClosedForms forms(program, site, depth);
    const Expr condition = forms.of(site, conjunction(concat(runs, statement.conditions)));
    const Expr form = forms.of_reduction(site).expr();
    if (const auto array = forms.take_unready()) {
      obstacle = fmt::format("{} needs {}, which is written inside loop {}", id, *array, left.front()->name);
    } else if (mentions(form, left) || mentions(condition, left) || has_reduction(condition)) {
      obstacle = fmt::format("{} changes with {}", id, left.front()->name);
    } else {
      Draft draft(program, site, depth);
      Loop drafted;
      const Expr result = draft.unfold(drafted, {}, form, tidy_conditions({condition}),
                                       bounds_of(slice(site.loops, 0, depth)));
      draft.insert(std::move(drafted), {});
      replace_reduction(program, id, result);
      draft.settle_names();
      return;
    }
  }
  refuse(obstacle, "Leave it where it is");
}

}  // namespace tw
