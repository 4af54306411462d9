#include "lower/chains.h"

#include "lower/tensor_kernels.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

Expr length_of(const Loop& loop) {
  return simplify(maximum(extent_of(loop), integer(0)));
}

// `number` is never negative, and `divisor` is positive wherever there is an iteration to number.
Expr divide(Op op, const Expr& number, const Expr& divisor) {
  return binary(op, number, simplify(cast(number->type, divisor)));
}

// The iterations `pair` from the end and `pair` from the start. If work grows evenly, all pairs have as much.
Instruction both_ends(const Loop& loop, const Expr& pair, const Substitution& values,
                      const std::set<std::string>& taken, Block iteration) {
  const Expr length = substitute(length_of(loop), values);
  const Expr end = var(fresh_name(loop.name + "_side", taken));
  const Expr position =
      substitute(loop.begin, values) + select(equal(end, integer(0)), length - 1 - pair, pair);
  return For{.name = end->name,
             .begin = integer(0),
             .end = simplify(minimum(length - pair * 2, integer(2))),
             .unroll = 1,
             .body = concat({Let{loop.name, simplify(position)}}, std::move(iteration))};
}

}  // namespace

Expr iterations_of(const Nest& chain) {
  Expr count = integer(1);
  for (const Loop* loop : chain) count = count * length_of(*loop);
  return simplify(count);
}

Block define_variables(const Nest& chain, const Expr& number, const Substitution& values,
                       const std::set<std::string>& taken) {
  Block lets;
  const auto define = [&](const Loop& loop, const Expr& position) {
    const Expr offset = cast(Type::Index, position);
    lets.emplace_back(Let{
        loop.name,
        simplify(substitute(loop.marks.descending ? loop.end - 1 - offset : loop.begin + offset, values))});
  };
  const auto length = [&](size_t level) { return simplify(substitute(length_of(*chain[level]), values)); };
  if (is_integer(iterations_of(chain), 0)) {
    for (const Loop* loop : chain) define(*loop, integer(0));
    return lets;
  }
  Expr rest = number;
  for (size_t level = chain.size(); level-- > 0;) {
    const int64_t group = level > 0 && number->type == Type::Index ? chain[level - 1]->marks.group : 0;
    if (group <= 1 || as_integer(length(level - 1)).value_or(INT64_MAX) <= 1) {
      define(*chain[level], level == 0 ? rest : divide(Op::Remainder, rest, length(level)));
      rest = divide(Op::Quotient, rest, length(level));
      continue;
    }
    // Bands of `group` rows, column by column; the last band may be lower.
    const auto name = [&](const std::string& what, const Expr& value) {
      lets.emplace_back(Let{fresh_name(chain[level - 1]->name + "_" + what, taken), simplify(value)});
      return var(lets.back().as<Let>()->name);
    };
    const Expr rows = length(level - 1);
    const Expr plane = simplify(rows * length(level));
    const Expr band = simplify(length(level) * group);
    const Expr in_plane = level == 1 ? rest : divide(Op::Remainder, rest, plane);
    const Expr top = name("top", divide(Op::Quotient, in_plane, band) * group);
    const Expr in_band = name("in_band", divide(Op::Remainder, in_plane, band));
    const bool even = is_integer(simplify(floor_mod(rows, group)), 0);
    const Expr height = even ? integer(group) : name("height", minimum(rows - top, integer(group)));
    define(*chain[level - 1], top + divide(Op::Remainder, in_band, height));
    define(*chain[level], divide(Op::Quotient, in_band, height));
    rest = divide(Op::Quotient, rest, plane);
    --level;
  }
  return lets;
}

Block run_iterations_of_a_block(const Nest& chain, const Substitution& values,
                                const std::set<std::string>& taken, Block iteration) {
  const Nest cluster = cluster_loops(chain);
  Nest tiles = slice(chain, 0, chain.size() - cluster.size());
  const Expr size = integer(blocks_of(cluster));
  const Expr own = simplify(divide(Op::Quotient, block_index(), size));
  Block block = define_variables(cluster, divide(Op::Remainder, block_index(), size), values, taken);
  if (!chain.front()->marks.persistent)
    return concat(concat(std::move(block), define_variables(tiles, own, values, taken)),
                  std::move(iteration));

  Loop pairs;
  if (!tiles.empty() && tiles.back()->marks.descending) {
    pairs = {.name = fresh_name(tiles.back()->name + "_pair", taken),
             .begin = integer(0),
             .end = simplify(ceil_div(length_of(*tiles.back()), 2))};
    iteration = {both_ends(*tiles.back(), var(pairs.name), values, taken, std::move(iteration))};
    tiles.back() = &pairs;
  }
  const Expr stride = simplify(divide(Op::Quotient, block_count(), size));
  const Expr count = substitute(iterations_of(tiles), values);
  const Expr tile = var(fresh_name("tile", taken));
  For rounds{.name = fresh_name("round", taken),
             .begin = integer(0),
             .end = simplify(divide(Op::Quotient, count - own + stride - 1, stride)),
             .unroll = 1};
  rounds.body.emplace_back(Let{tile->name, simplify(own + var(rounds.name) * stride)});
  append(rounds.body, concat(define_variables(tiles, tile, values, taken), std::move(iteration)));
  block.emplace_back(std::move(rounds));
  return block;
}

Block run_one_iteration_a_thread(const Nest& chain, int threads, const Substitution& values,
                                 const std::set<std::string>& taken, Block iteration) {
  // A GPU's Index has 32 bits, which the product of several lengths may pass.
  const Expr count = simplify(substitute(iterations_of(chain), values));
  const Type type =
      chain.size() == 1 || as_integer(count).value_or(INT64_MAX) <= kLargestSize ? Type::Index : Type::I64;
  Expr limit = count;
  if (type == Type::I64) {
    limit = integer(1, type);
    for (const Loop* loop : chain) {
      const Expr length = simplify(cast(type, substitute(length_of(*loop), values)));
      limit = loop == chain.front() ? length : limit * length;
    }
  }
  const Expr item = var(fresh_name("item", taken), type);
  Block block;
  block.emplace_back(Let{item->name, cast(type, block_index()) * threads + cast(type, thread_index())});
  block.emplace_back(
      If{less(item, limit), concat(define_variables(chain, item, values, taken), std::move(iteration))});
  return block;
}

}  // namespace tw::lowering
