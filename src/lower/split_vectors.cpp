// Splits each vectorized loop by its lanes, and moves the loop over lanes inward until it holds one
// statement.
//
//   for j @vector(8)            for j in 0..(n+7)//8
//     t = 0                       for lane: t[lane] = 0
//     for k: t += x[k,j]    to    for k: for lane: t[lane] += x[k,8*j + lane]
//
// That is right because the lanes are independent. Locals on the way gain an axis for the lane. A loop whose
// bounds differ between lanes stops the move, and runs lane by lane.
#include "lower/passes.h"
#include "steps/split.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

// As many vectors as this are unrolled unasked, since a tile in registers needs constant subscripts.
constexpr int64_t kMostUnrolledVectors = 8;

Node over_lanes(int lanes, Node node) {
  Loop loop{.name = kLane, .begin = integer(0), .end = integer(lanes), .marks = {.lanes = lanes}};
  loop.body.push_back(std::move(node));
  return loop;
}

// 4*x + lane < 1000 holds in all four lanes or in none.
Expr uniform_if_possible(const Expr& condition, int lanes) {
  const auto slack = slack_of(condition);
  if (!slack || std::abs(slack->coefficient(kLane)) != 1 || slack->hides(kLane)) return condition;
  const Expr lowest =
      substitute(slack->expr(), {{kLane, integer(slack->coefficient(kLane) < 0 ? lanes - 1 : 0)}});
  if (!is_integer(simplify(floor_mod(lowest, lanes)), 0)) return condition;
  return simplify(substitute(condition, {{kLane, integer(0)}}));
}

bool tests_lanes(const Body& body) {
  return std::ranges::any_of(sites_in(body), [](const Site& site) {
    return mentions(conjunction(site.statement->conditions), kLane);
  });
}

void move_lanes_inward(Context& context, Loop& loop, int lanes) {
  Body cleared;
  for (const std::string& local : loop.locals) {
    Temporary& temporary = context.program.temporaries.at(local);
    // A scalar that starts at 0 can be loaded and blended whole under a mask, and so stays in a register.
    if (temporary.shape.empty() && temporary.ring == 1 && !context.target.is_gpu && tests_lanes(loop.body)) {
      cleared.emplace_back(Statement{.id = fresh_name(local + "_clear", statement_ids(context.program)),
                                     .array = local,
                                     .value = constant(0, temporary.type)});
      context.padded.insert(local);
    } else {
      context.padded.erase(local);
    }
    temporary.shape.push_back(integer(lanes));
    temporary.padding = 0;
  }
  loop.body = concat(std::move(cleared), std::move(loop.body));
  for (const std::string& local : loop.locals) {
    change_accesses(loop.body, local, [](const Expr& cell) {
      return load(cell->name, cell->type, concat(cell->operands, {var(kLane)}));
    });
  }
  for (Node& node : loop.body) {
    Loop* inner = node.loop();
    if (inner != nullptr && !mentions(less(inner->begin, inner->end), kLane)) {
      move_lanes_inward(context, *inner, lanes);
    } else {
      node = over_lanes(lanes, std::move(node));
    }
  }
}

}  // namespace

void split_vectors(Context& context) {
  for_each_loop(context.program.body, [&](Loop& loop) {
    const int lanes = loop.marks.lanes;
    if (lanes == 1 || loop.name == kLane) return;
    // A copy may bring a vector loop of its own into this one.
    for_each_loop(loop.body, [](Loop& inner) { inner.marks.lanes = 1; });
    Marks marks = loop.marks;
    split_loop(loop, lanes, std::string(loop.name), kLane);
    Loop inner = std::move(*loop.body.front().loop());
    loop.locals = std::move(inner.locals);
    loop.body = std::move(inner.body);
    marks.lanes = 1;
    if (marks.unroll == 1 && marks.mapping == Mapping::Sequential &&
        constant_extent(loop).value_or(INT64_MAX) <= kMostUnrolledVectors) {
      marks.unroll = Marks::kWhole;
    }
    loop.marks = std::move(marks);
    change_expressions(loop.body, [&](const Expr& expr) {
      return rewrite(expr, [&](const Expr& node) { return uniform_if_possible(node, lanes); });
    });
    move_lanes_inward(context, loop, lanes);
  });
}

}  // namespace tw::lowering
