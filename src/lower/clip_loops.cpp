#include "lower/clip_loops.h"

#include "lower/kernels.h"
#include "lower/tensor_kernels.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

using Allowed = std::function<bool(const Loop&, const Nest&)>;

// A cell that exists has to be visited even if it gets no terms, and the other way round.
const std::vector<Expr>& guards_on(const Statement& statement, const Loop& loop) {
  return contains(statement.reduced, loop.name) ? statement.term_conditions : statement.conditions;
}

// Lanes, and threads that meet at a barrier, have to agree on bounds, and a chain has to stay a rectangle.
Nest forbidden_in_bounds(const Program& program, const Loop& loop, const Nest& outer) {
  const auto shares_locals = [&](const Loop& owner) {
    return std::ranges::any_of(owner.locals, [&](const std::string& name) {
      const Temporary& temporary = program.temporaries.at(name);
      return temporary.ring > 1 || temporary.memory == Memory::Shared;
    });
  };
  const bool may_meet = shares_locals(loop) || has_loop(loop.body, [&](const Loop& inner) {
                          return inner.marks.mapping != Mapping::Sequential || shares_locals(inner);
                        });
  Nest forbidden;
  std::ranges::copy_if(outer, std::back_inserter(forbidden), [&](const Loop* other) {
    const bool gets_threads = is_thread(*other) || other->marks.mapping == Mapping::Parallel;
    return other->marks.lanes > 1 || (gets_threads && may_meet) ||
           (is_shared_out(*other) && is_shared_out(loop));
  });
  return forbidden;
}

void clip_loop(const Program& program, Loop& loop, const Nest& outer) {
  const std::vector<Site> sites = sites_in(loop.body);
  const Nest forbidden = forbidden_in_bounds(program, loop, outer);
  for (const Expr& guard : std::vector(guards_on(*sites.front().statement, loop))) {
    if (!mentions(guard, loop.name)) continue;
    const auto slack = best_slack(guard, sites.front().loops);
    if (!slack || mentions(slack->expr(), forbidden)) continue;
    const Expr bound = slack->expr();
    const bool common = std::ranges::all_of(sites, [&](const Site& site) {
      return std::ranges::any_of(guards_on(*site.statement, loop), [&](const Expr& other) {
        const auto other_slack = best_slack(other, site.loops);
        return other_slack && other_slack->expr() == bound;
      });
    });
    if (!common || !narrow(loop, *slack, ranges_of(outer))) continue;
    for_each_statement(loop.body, [&](Statement& statement) {
      const auto is_now_bound = [&](const Expr& other) {
        return slack_of(other) && slack_of(other)->expr() == bound;
      };
      std::erase_if(contains(statement.reduced, loop.name) ? statement.term_conditions : statement.conditions,
                    is_now_bound);
    });
  }
}

void clip_body(const Program& program, Body& body, Nest& outer, const Allowed& allowed) {
  for (Node& node : body) {
    Loop* loop = node.loop();
    if (loop == nullptr) continue;
    const Marks& marks = loop->marks;
    const bool keeps_length = marks.unroll == Marks::kWhole || marks.lanes > 1 || is_thread(*loop);
    // Any of the tiles' loops may come to follow the threads of tensor cores.
    const bool is_tile = constant_extent(*loop) && std::ranges::any_of(outer, [](const Loop* other) {
                           return other->marks.mapping == Mapping::Grid &&
                                  std::ranges::any_of(other->body, [](const Node& child) {
                                    return has_statement(child, is_tensorized);
                                  });
                         });
    if (!keeps_length && !is_tile && allowed(*loop, outer)) clip_loop(program, *loop, outer);
    outer.push_back(loop);
    clip_body(program, loop->body, outer, allowed);
    outer.pop_back();
  }
}

}  // namespace

std::optional<LinearForm> best_slack(const Expr& condition, const Nest& inner) {
  const auto slack = slack_of(condition);
  if (!slack || !loads_in(condition).empty()) return std::nullopt;
  const Expr best = upper_bound(slack->expr(), inner);
  if (!best || !loads_in(best).empty()) return std::nullopt;
  return linear_form(best);
}

bool narrow(Loop& loop, const LinearForm& slack, const Ranges& ranges) {
  const int64_t coefficient = slack.coefficient(loop.name);
  if (coefficient == 0 || slack.hides(loop.name)) return false;
  const Expr rest = slack.expr() - var(loop.name) * coefficient;
  if (coefficient < 0) {
    loop.end = simplify(minimum(loop.end, floor_div(rest, -coefficient) + 1), ranges);
  } else {
    loop.begin = simplify(maximum(loop.begin, ceil_div(integer(0) - rest, coefficient)), ranges);
  }
  return true;
}

void clip(Program& program, const std::function<bool(const Loop&, const Nest&)>& allowed) {
  Nest outer;
  clip_body(program, program.body, outer, allowed);
}

void clip_loops(Context& context) {
  clip(context.program,
       [&](const Loop& loop, const Nest&) { return !(context.target.is_gpu && is_shared_out(loop)); });
}

}  // namespace tw::lowering
