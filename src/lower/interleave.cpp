#include "lower/interleave.h"

#include "analysis/solver.h"
#include "lower/blocks.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

// Fewer steps than this hide too little, and hold the copies back for too long.
constexpr int64_t kFewestSteps = 8;
constexpr int64_t kFewestMatrixSteps = 4;

int64_t unrolled_length(const Instruction& instruction) {
  const For* loop = instruction.as<For>();
  const bool counts =
      loop != nullptr && loop->name != kLane && is_integer(loop->begin, 0) && is_unrolled_whole(*loop);
  return counts ? as_integer(loop->end).value_or(0) : 0;
}

// Makes the one store under `block` give zeros where `in_range` fails.
bool fill_zeros_unless(const Expr& in_range, Block& block, const std::vector<Expr>& facts) {
  if (block.size() != 1) return false;
  if (For* lanes = block.front().as<For>())
    return lanes->name == kLane &&
           fill_zeros_unless(in_range, lanes->body, concat(facts, {less_equal(integer(0), var(kLane))}));
  Store* store = block.front().as<Store>();
  if (store == nullptr) return false;
  const Expr zero = constant(0, store->value->type);
  const bool padded = store->value->op == Op::Select && store->value[2] == zero;
  const Expr source = padded ? store->value[1] : store->value;
  std::vector<Expr> tests = padded ? conjuncts(store->value[0]) : std::vector<Expr>{};
  if (!implies(concat(facts, tests), in_range)) tests.insert(tests.begin(), in_range);
  store->value = simplify(select(conjunction(tests), source, zero));
  return source->op == Op::Load;
}

struct Dealer {
  const For& work;
  Expr in_range;
  const std::set<std::string>& taken;

  // `round` numbers the `rounds` iterations of the fill's loops around `block`.
  bool deal(Block& block, const Expr& round, int64_t rounds, std::vector<Expr> facts) const {
    if (block.size() != 1) return false;
    if (If* branch = block.front().as<If>())
      return loads_in(branch->condition).empty() && deal(branch->then, round, rounds, facts);
    if (const int64_t length = unrolled_length(block.front()); length > 0) {
      For& loop = *block.front().as<For>();
      if (loop.name == work.name) {
        loop.name = fresh_name(work.name + "_fill", taken);
        substitute(loop.body, {{work.name, var(loop.name)}});
      }
      facts.push_back(less_equal(integer(0), var(loop.name)));
      return deal(loop.body, round * length + var(loop.name), rounds * length, facts);
    }
    if (!fill_zeros_unless(in_range, block, facts)) return false;
    // The first half of the steps, so that the data has time to arrive.
    const Expr turn = floor_div(round * (work.end->integer / 2), rounds);
    block = guarded(simplify(equal(var(work.name), turn)), std::move(block));
    return true;
  }
};

}  // namespace

bool interleave(const Block& fills, Block& body, const std::vector<Expr>& facts,
                const std::set<std::string>& taken) {
  const auto longest = std::ranges::max_element(body, {}, unrolled_length);
  const auto waits = [](const Instruction& inner) {
    return inner.as<Barrier>() != nullptr || inner.as<AsyncCommit>() != nullptr;
  };
  const auto multiplies = [](const Instruction& inner) { return inner.as<MatrixMultiply>() != nullptr; };
  if (longest == body.end() ||
      unrolled_length(*longest) <
          (has_instruction({*longest}, multiplies) ? kFewestMatrixSteps : kFewestSteps) ||
      has_instruction(body, waits))
    return false;
  For& work = *longest->as<For>();
  Block dealt;
  for (const Instruction& instruction : fills) {
    const If* branch = instruction.as<If>();
    Block fill = branch != nullptr ? branch->then : Block{instruction};
    const Dealer dealer{work, branch != nullptr ? branch->condition : boolean(true), taken};
    if (!dealer.deal(fill, integer(0), 1, facts)) return false;
    append(dealt, std::move(fill));
  }
  // Tensor cores wait for a step's fragments, so those are asked for first.
  work.body = has_instruction(work.body, multiplies) ? concat(std::move(work.body), std::move(dealt))
                                                     : concat(std::move(dealt), std::move(work.body));
  return true;
}

}  // namespace tw::lowering
