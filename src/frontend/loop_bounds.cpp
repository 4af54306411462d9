#include "frontend/loop_bounds.h"

#include "analysis/projection.h"
#include "analysis/solver.h"
#include "ir/simplify.h"
#include "support/algorithm.h"

namespace tw::frontend {
namespace {

struct Candidates {
  std::vector<Expr> begins, ends;
  bool missed_some = false;  // an inequality hides the iname in a division or a choice

  void add(const std::string& iname, LinearForm slack) {
    const int64_t coefficient = slack.coefficient(iname);
    if (coefficient == 0 || slack.hides(iname)) return;
    slack.terms.erase(var(iname));
    if (coefficient > 0) {
      append_unique(begins, simplify(ceil_div(slack.expr() * -1, coefficient)));
    } else {
      append_unique(ends, simplify(floor_div(slack.expr(), -coefficient) + 1));
    }
  }

  void add(const std::string& iname, const std::vector<Expr>& constraints) {
    for (const Expr& constraint : constraints) {
      if (constraint->op == Op::Equal) {
        add(iname, linear_form(constraint[0] - constraint[1]));
        add(iname, linear_form(constraint[1] - constraint[0]));
      } else if (const std::optional<LinearForm> slack = slack_of(constraint);
                 slack && !slack->hides(iname)) {
        add(iname, *slack);
      } else if (mentions(constraint, iname)) {
        missed_some = true;
      }
    }
  }

  [[nodiscard]] bool has_both_sides() const { return !begins.empty() && !ends.empty(); }
};

/// The minimum or maximum of those bounds that can be the tightest.
Expr tightest(Op op, std::vector<Expr> bounds, const std::vector<Expr>& facts) {
  for (size_t i = bounds.size(); i-- > 0 && bounds.size() > 1;) {
    std::vector<Expr> alone_tightest = facts;
    for (size_t other = 0; other < bounds.size(); ++other) {
      if (other == i) continue;
      alone_tightest.push_back(op == Op::Min ? less(bounds[i], bounds[other])
                                             : less(bounds[other], bounds[i]));
    }
    if (!is_satisfiable(alone_tightest)) bounds.erase(bounds.begin() + static_cast<ptrdiff_t>(i));
  }
  Expr bound = bounds.front();
  for (size_t i = 1; i < bounds.size(); ++i) bound = binary(op, bound, bounds[i]);
  return simplify(bound);
}

}  // namespace

std::pair<Expr, Expr> find_loop_bounds(const Word& iname, const std::vector<Expr>& constraints,
                                       const std::vector<Expr>& facts) {
  Candidates candidates;
  candidates.add(iname.text, constraints);
  if (candidates.missed_some || !candidates.has_both_sides()) {
    if (!is_satisfiable(constraints)) return {integer(0), integer(0)};
    candidates.add(iname.text, convex_hull(constraints));
  }
  if (!candidates.has_both_sides()) {
    refuse(iname.at, "the domain gives `{}` no {} bound", iname.text,
           candidates.begins.empty() ? "lower" : "upper");
  }
  if (std::max(candidates.begins.size(), candidates.ends.size()) > kMostBounds)
    refuse(iname.at, "the domain gives `{}` more than {} lower or upper bounds", iname.text, kMostBounds);
  return {tightest(Op::Max, std::move(candidates.begins), facts),
          tightest(Op::Min, std::move(candidates.ends), facts)};
}

}  // namespace tw::frontend
