// Joins the loop that owns a ring with the sequential loops directly around it, so that the ring does not
// drain and refill in each of their iterations.
//
//   for k in 0..30, l0 in 0..2: S(k, l0)     becomes     for l0 in 0..60: S(l0 // 2, l0 % 2)
#include "lower/kernels.h"
#include "lower/tensor_kernels.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

// Running further ahead than was proved is right if the fills read only what nothing in the nest writes.
bool fills_read_constants(const Context& context, const Loop& loop) {
  const Program& program = context.program;
  const std::vector<Site> sites = sites_in(loop.body);
  bool any = false;
  for (const Site& fill : sites) {
    const std::string& array = fill.statement->array;
    // What has been noted about these names the loops as they are.
    if (context.overwriting.contains(fill.statement->id) ||
        !tensor_copy_buffer(context, *fill.statement).empty())
      return false;
    if (!contains(loop.locals, array) || !runs_ahead(program, array)) continue;
    any = true;
    if (std::ranges::any_of(sites, [&](const Site& site) { return reads(fill, site.statement->array); }))
      return false;
  }
  return any;
}

void flatten(const Context& context, Loop& outer) {
  for (Node& node : outer.body) {
    if (Loop* loop = node.loop()) flatten(context, *loop);
  }
  const Nest chain = chain_of(outer);
  if (outer.marks.mapping != Mapping::Sequential || outer.marks.unroll != 1 || outer.name == kLane ||
      chain.size() < 2 || !fills_read_constants(context, *chain[1]) || chain[1]->marks.unroll != 1) {
    return;
  }
  Loop inner = std::move(*outer.body.front().loop());
  const Expr length = simplify(maximum(extent_of(inner), integer(0)));
  const Expr position = var(inner.name);
  substitute(inner.body, {{outer.name, outer.begin + binary(Op::FloorDiv, position, length)},
                          {inner.name, inner.begin + binary(Op::Mod, position, length)}});
  inner.begin = integer(0);
  inner.end = simplify(maximum(extent_of(outer), integer(0)) * length);
  outer = std::move(inner);
}

}  // namespace

void flatten_ring_loops(Context& context) {
  for (Node& node : context.program.body) {
    if (Loop* loop = node.loop()) flatten(context, *loop);
  }
}

}  // namespace tw::lowering
