#include "lower/kernels.h"

#include "lower/tensor_kernels.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

void visit_kernels(Body& body, const Nest& outer, const std::function<void(Loop&, const Nest&)>& visitor) {
  for (Node& node : body) {
    Loop* loop = node.loop();
    if (loop == nullptr) continue;
    if (is_shared_out(*loop)) {
      visitor(*loop, outer);
    } else {
      visit_kernels(loop->body, concat(outer, {loop}), visitor);
    }
  }
}

}  // namespace

Nest chain_of(const Loop& first) {
  Nest chain{&first};
  while (chain.back()->body.size() == 1 && chain.back()->locals.empty() &&
         chain.back()->marks.prefetches.empty()) {
    const Loop* next = chain.back()->body.front().loop();
    if (next == nullptr || next->marks.mapping != first.marks.mapping) break;
    const Expr bounds = less(next->begin, next->end);
    if (mentions(bounds, chain) || !loads_in(bounds).empty()) break;
    chain.push_back(next);
  }
  return chain;
}

void for_each_kernel(Body& body, const std::function<void(Loop&, const Nest&)>& visitor) {
  visit_kernels(body, {}, visitor);
}

int64_t bound_threads(const Loop& kernel) {
  int64_t threads = 1;
  for_each_loop(kernel.body, [&](const Loop& loop, const Nest&) {
    if (is_thread(loop)) threads = std::max(threads, loop.marks.thread_count);
  });
  for (const Site& site : sites_in(kernel.body)) {
    if (const auto& mark = site.statement->tensorized) threads = std::max(threads, threads_of(*mark));
  }
  return threads;
}

Nest thread_loops(const Nest& loops) {
  Nest bound;
  std::ranges::copy_if(loops, std::back_inserter(bound), [](const Loop* loop) { return is_thread(*loop); });
  return bound;
}

bool runs_ahead(const Program& program, const std::string& temporary) {
  return program.temporaries.at(temporary).ring > 1 && !is_handed_over(program, temporary);
}

bool has_shared_ring(const Context& context, const Loop& loop) {
  return context.target.is_gpu && std::ranges::any_of(loop.locals, [&](const std::string& local) {
           return runs_ahead(context.program, local) &&
                  context.program.temporaries.at(local).memory != Memory::Register;
         });
}

Expr alignment_condition(const Expr& cell, const std::vector<Expr>& shape, int lanes) {
  if (!is_integer(simplify(floor_mod(cell->operands.back(), lanes)), 0)) return boolean(false);
  return shape.size() > 1 ? simplify(equal(floor_mod(shape.back(), lanes), integer(0))) : boolean(true);
}

std::vector<Expr> stored_shape(const Program& program, const std::string& array) {
  std::vector<Expr> shape = program.shape_of(array);
  if (program.argument(array) == nullptr && !shape.empty()) {
    const Temporary& temporary = program.temporaries.at(array);
    const int64_t panel = std::max(temporary.swizzle / bytes_of(temporary.type), 1);
    shape.back() = simplify(ceil_div(shape.back() + temporary.padding, panel) * panel);
  }
  return shape;
}

}  // namespace tw::lowering
