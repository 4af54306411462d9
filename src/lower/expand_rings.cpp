// Moves the fill of each ring ahead of its use. For a depth of 3:
//
//   for k:                 for k in 0..2: fill s[k] from tile k; commit
//     fill s from k   to   for k:
//     use s                  wait until 1 group is pending; barrier
//                            if k + 2 < n: fill s[(k + 2) % 3] from tile k + 2
//                            commit; use s[k % 3]
//
// The one barrier shows tile k to all threads, and shows that all have finished with tile k - 1, whose slot
// is filled next. Every iteration commits, so the count of pending groups is the same at the end as in the
// middle.
#include "lower/blocks.h"
#include "lower/interleave.h"
#include "lower/kernels.h"
#include "lower/slots.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

struct Ring {
  std::string buffer;
  int depth = 0;
  Block fill;
};

std::vector<Ring> take_rings(const Program& program, For& loop) {
  std::vector<Ring> rings;
  const auto is_ring = [&](const std::string& buffer) { return runs_ahead(program, buffer); };
  for (const std::string& buffer : take_declared(loop.body, is_ring))
    rings.push_back({buffer, program.temporaries.at(buffer).ring});
  for (const Ring& ring : rings)
    add_slot(loop.body, ring.buffer, simplify(floor_mod(var(loop.name) - loop.begin, ring.depth)));
  for (Ring& ring : rings) {
    std::erase_if(loop.body, [&](const Instruction& instruction) {
      if (stores_to(instruction, ring.buffer)) ring.fill.push_back(instruction);
      return stores_to(instruction, ring.buffer);
    });
  }
  return rings;
}

// The fills for iteration `first + depth - 1` of each ring, where there is such an iteration.
Block fills_ahead_of(const Expr& first, const For& loop, const std::vector<Ring>& rings,
                     bool may_precede_start) {
  Block block;
  for (const Ring& ring : rings) {
    const Expr iteration = simplify(first + (ring.depth - 1));
    Block fill = ring.fill;
    substitute(fill, {{loop.name, iteration}});
    const Expr started = may_precede_start ? less_equal(loop.begin, iteration) : boolean(true);
    append(block, guarded(simplify(conjunction({started, less(iteration, loop.end)})), std::move(fill)));
  }
  return block;
}

Block expand(const Context& context, For loop, const std::vector<Ring>& rings,
             const std::vector<Expr>& facts) {
  const auto [shallowest, deepest] = std::ranges::minmax_element(rings, {}, &Ring::depth);
  const auto any_in = [&](const auto& test) {
    return std::ranges::any_of(
        rings, [&](const Ring& ring) { return test(context.module.buffers.at(ring.buffer).space); });
  };
  const bool meets = context.target.is_gpu && any_in([](Space space) { return space != Space::Private; });
  const bool asynchronous =
      context.target.gpu.has_async_copy && any_in([](Space space) { return space == Space::Shared; });

  Block block;
  for (const Ring& ring : rings) block.emplace_back(Declare{ring.buffer});
  const int lead = deepest->depth - 1;
  For prologue{.name = loop.name, .begin = integer(0), .end = integer(lead), .unroll = meets ? 1 : lead};
  prologue.body =
      fills_ahead_of(loop.begin + var(loop.name) - lead, loop, rings, shallowest->depth < deepest->depth);
  Block head;
  if (asynchronous) head.emplace_back(AsyncWait{shallowest->depth - 2});
  if (meets) head.emplace_back(Barrier{});
  const Block fills = fills_ahead_of(var(loop.name), loop, rings, false);
  const bool interleaved = asynchronous && interleave(fills, loop.body, facts, names_in(context.program));
  if (!interleaved) append(head, fills);
  if (asynchronous) {
    prologue.body.emplace_back(AsyncCommit{});
    (interleaved ? loop.body : head).emplace_back(AsyncCommit{});
  }
  loop.body = concat(std::move(head), std::move(loop.body));
  block.emplace_back(std::move(prologue));
  block.emplace_back(std::move(loop));
  if (interleaved) block.emplace_back(AsyncWait{0});  // for the zeros that the last iterations fill in
  return block;
}

// Outer loops first: an inner ring's Declare moves into the body of the loop around it.
void expand_in(const Context& context, Block& block, const std::vector<Expr>& facts) {
  Block expanded;
  for (Instruction& instruction : block) {
    if (auto* branch = instruction.as<If>()) expand_in(context, branch->then, facts);
    auto* loop = instruction.as<For>();
    const std::vector<Ring> rings =
        loop != nullptr ? take_rings(context.program, *loop) : std::vector<Ring>{};
    if (loop != nullptr) expand_in(context, loop->body, facts);
    if (rings.empty()) {
      expanded.push_back(std::move(instruction));
    } else {
      append(expanded, expand(context, std::move(*loop), rings, facts));
    }
  }
  block = std::move(expanded);
}

}  // namespace

void expand_rings(Context& context) {
  for_each_body(context.module, [&](Block& body, const Ranges& ranges) {
    std::vector<Expr> facts;
    for (const Instruction& instruction : body) {
      const Let* digit = instruction.as<Let>();
      if (digit == nullptr || digit->value->type != Type::Index || interval_of(digit->value, ranges).low < 0)
        continue;
      facts.push_back(less_equal(integer(0), var(digit->name)));
    }
    expand_in(context, body, facts);
  });
}

}  // namespace tw::lowering
