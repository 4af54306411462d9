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
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

struct Ring {
  std::string buffer;
  int depth = 0;
  Block fill;
};

bool stores_to(const Instruction& instruction, const std::string& buffer) {
  return has_instruction({instruction}, [&](const Instruction& inner) {
    return inner.as<Store>() != nullptr && inner.as<Store>()->buffer == buffer;
  });
}

void add_slot(Block& block, const std::string& buffer, const Expr& slot) {
  change_expressions(block, [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) {
      return node->op == Op::Load && node->name == buffer
                 ? load(buffer, node->type, concat({slot}, node->operands))
                 : node;
    });
  });
  rewrite(block, [&](Instruction instruction) {
    auto* store = instruction.as<Store>();
    if (store != nullptr && store->buffer == buffer)
      store->subscripts.insert(store->subscripts.begin(), slot);
    return Block{std::move(instruction)};
  });
}

std::vector<Ring> take_rings(const Program& program, For& loop) {
  std::vector<Ring> rings;
  std::erase_if(loop.body, [&](const Instruction& instruction) {
    const auto* declare = instruction.as<Declare>();
    const int depth = declare != nullptr ? program.temporaries.at(declare->buffer).ring : 1;
    if (depth > 1) rings.push_back({declare->buffer, depth});
    return depth > 1;
  });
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

// The first loop that is unrolled whole around other loops, and when it runs for the first time.
struct UnrolledWork {
  For* loop = nullptr;
  std::vector<Expr> is_first;
};

UnrolledWork find_unrolled_work(Block& block) {
  const auto first =
      std::ranges::find_if(block, [](const Instruction& next) { return next.as<Declare>() == nullptr; });
  For* loop = first == block.end() ? nullptr : first->as<For>();
  if (loop == nullptr || !as_integer(loop->begin) || as_integer(loop->end) <= loop->begin->integer) return {};
  if (is_unrolled_whole(*loop)) return {loop->name == kLane ? nullptr : loop};
  UnrolledWork work = find_unrolled_work(loop->body);
  work.is_first.push_back(equal(var(loop->name), loop->begin));
  return work;
}

// Deals the rounds of a fill out to the iterations of `work`. Where `in_range` fails, it fills with zeros,
// since a branch would cut the work into pieces that the compiler schedules one by one. False if the fill is
// not a nest of unrolled loops around a plain copy.
bool deal_out(Block& fill, const For& work, const Expr& in_range, const Expr& round, int64_t rounds,
              bool dealt) {
  if (fill.size() != 1) return false;
  For* loop = fill.front().as<For>();
  If* branch = fill.front().as<If>();
  if (loop != nullptr && !is_unrolled_whole(*loop)) return false;
  if (branch != nullptr)
    return loads_in(branch->condition).empty() &&
           deal_out(branch->then, work, in_range, round, rounds, dealt);
  if (loop != nullptr && loop->name != kLane) {
    const int64_t extent = simplify(loop->end - loop->begin)->integer;
    return deal_out(loop->body, work, in_range, round * extent + var(loop->name) - loop->begin,
                    rounds * extent, dealt);
  }
  if (loop != nullptr) {
    if (!deal_out(loop->body, work, in_range, round, rounds, true)) return false;
  } else if (Store* store = fill.front().as<Store>()) {
    const Expr zero = constant(0, store->value->type);
    const bool padded = store->value->op == Op::Select && store->value[2] == zero;
    const Expr source = padded ? store->value[1] : store->value;
    if (source->op != Op::Load) return false;
    store->value = select(padded ? conjunction({in_range, store->value[0]}) : in_range, source, zero);
  } else {
    return false;
  }
  const int64_t steps =
      std::max<int64_t>((work.end->integer - work.begin->integer) * std::atoi(std::getenv("TW_DEAL")) / 8, 1);
  if (!dealt)
    fill = guarded(simplify(equal(var(work.name), work.begin + floor_div(round * steps, rounds))),
                   std::move(fill));
  return true;
}

// A burst of copies fills the queue that reads of shared memory go through too, and the arithmetic starves.
// Dealt out over the unrolled work of the iteration, they hide behind it.
bool interleave(const Block& fills, Block& body) {
  const UnrolledWork work = find_unrolled_work(body);
  if (work.loop == nullptr || std::getenv("TW_DEAL") == nullptr) return false;
  const auto waits = [](const Instruction& inner) {
    return inner.as<Barrier>() != nullptr || inner.as<AsyncCommit>() != nullptr;
  };
  if (has_instruction(body, waits)) return false;
  Block dealt;
  for (const Instruction& instruction : fills) {
    const If* branch = instruction.as<If>();
    Block fill = branch != nullptr ? branch->then : Block{instruction};
    if (!deal_out(fill, *work.loop, branch != nullptr ? branch->condition : boolean(true), integer(0), 1,
                  false))
      return false;
    append(dealt, std::move(fill));
  }
  work.loop->body = concat(guarded(conjunction(work.is_first), std::move(dealt)), std::move(work.loop->body));
  return true;
}

Block expand(const Context& context, For loop, const std::vector<Ring>& rings) {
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
  const bool interleaved = asynchronous && interleave(fills, loop.body);
  if (!interleaved) append(head, fills);
  if (asynchronous) {
    prologue.body.emplace_back(AsyncCommit{});
    (interleaved ? loop.body : head).emplace_back(AsyncCommit{});
  }
  loop.body = concat(std::move(head), std::move(loop.body));
  block.emplace_back(std::move(prologue));
  block.emplace_back(std::move(loop));
  if (interleaved) block.emplace_back(AsyncWait{0});
  return block;
}

// Outer loops first: an inner ring's Declare moves into the body of the loop around it.
void expand_in(const Context& context, Block& block) {
  Block expanded;
  for (Instruction& instruction : block) {
    if (auto* branch = instruction.as<If>()) expand_in(context, branch->then);
    auto* loop = instruction.as<For>();
    const std::vector<Ring> rings =
        loop != nullptr ? take_rings(context.program, *loop) : std::vector<Ring>{};
    if (loop != nullptr) expand_in(context, loop->body);
    if (rings.empty()) {
      expanded.push_back(std::move(instruction));
    } else {
      append(expanded, expand(context, std::move(*loop), rings));
    }
  }
  block = std::move(expanded);
}

}  // namespace

void expand_rings(Context& context) {
  for_each_body(context.module, [&](Block& body, const Ranges&) { expand_in(context, body); });
}

}  // namespace tw::lowering
