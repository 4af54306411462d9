// A CPU streams only aligned vectors. A vector loop that streams its result therefore starts early, in each
// row by as much as brings its stores to a multiple of the lanes, and a guard keeps the first lanes idle:
//
//   for j in 0..n @vector(8): y[i,j] = ..     becomes     for j in -(n*i % 8)..n: y[i,j] = .. where 0 <= j
#include "lower/kernels.h"
#include "steps/edit.h"

namespace tw::lowering {
namespace {

Expr position_in_array(const Program& program, const Expr& cell) {
  const std::vector<Expr> shape = stored_shape(program, cell->name);
  Expr position = integer(0);
  for (size_t axis = 0; axis < shape.size(); ++axis) position = position * shape[axis] + cell[axis];
  return position;
}

}  // namespace

void align_streams(Context& context) {
  if (context.target.is_gpu) return;
  for_each_loop(context.program.body, [&](Loop& loop) {
    const Statement* last = loop.body.back().statement();
    // A tile keeps its constant length, and a chain of parallel loops has to stay a rectangle.
    if (loop.marks.lanes == 1 || loop.marks.unroll == Marks::kWhole || is_shared_out(loop) ||
        last == nullptr || !last->streams)
      return;
    const Expr cell = target_of(*last);

    if (!is_contiguous(cell, loop.name) || loads_in(cell).size() > 1) return;
    const Expr first = position_in_array(context.program, substitute(cell, {{loop.name, loop.begin}}));
    widen(loop, simplify(loop.begin - floor_mod(first, loop.marks.lanes)), Expr(loop.end));
  });
}

}  // namespace tw::lowering
