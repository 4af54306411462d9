// Finds attention in a softmax, and its rows, and makes its first product a plain one.
#include "analysis/matrix_product.h"
#include "ir/reductions.h"
#include "recipes/attention.h"
#include "recipes/loops.h"
#include "recipes/softmax.h"
#include "support/algorithm.h"

namespace tw {
namespace {

// The one sum in the score that changes with the key.
Reduction score_product(const Softmax& softmax) {
  std::map<Expr, Reduction> found;
  for (const Expr& cell : loads_in(softmax.score.value)) {
    const auto reduction = as_reduction(cell);
    if (reduction && mentions(cell, softmax.key->name)) found.emplace(anonymous(cell), *reduction);
  }
  if (found.empty()) Scheduler::abandon("");
  if (found.size() > 1 || found.begin()->second.reducer != Reducer::Sum)
    Scheduler::abandon("its score is not made from one sum over the features of a query and a key");
  return found.begin()->second;
}

const WeightedSum& value_product(const Softmax& softmax) {
  const auto widest = std::ranges::max_element(softmax.sums.rbegin(), softmax.sums.rend(), {},
                                               [](const WeightedSum& sum) { return sum.axes.size(); });
  if (widest->axes.empty() || widest->others.empty()) Scheduler::abandon("");
  return *widest;
}

// q[d]*scale, named or not, leaves the sum over d. Every copy of the score has to change alike.
void factor_scores(Scheduler& scheduler, const std::string& maximum, size_t depth) {
  std::vector<std::string> products;
  std::vector<std::string> scalings;
  const std::vector<Site> sites = sites_beside(scheduler, maximum);
  for (const Site& site : sites) {
    const Statement& statement = *site.statement;
    if (!statement.is_reduction() || statement.reducer != Reducer::Sum || reduction_depth(site) <= depth)
      continue;
    const Expr form = ClosedForms(scheduler.program(), site, depth).of_reduction(site).term;
    bool has_call = has_reduction(form);
    visit(form, [&](const Expr& node) {
      has_call = has_call || (node->op == Op::Call && !loads_in(node).empty() && mentions(node, site.loops));
    });
    if (has_call) continue;
    products.push_back(statement.id);
    for (const Site& other : sites) {
      const Fraction value = fraction_of(other.statement->value);
      const auto is_data = [](const Expr& part) { return !loads_in(part).empty(); };
      if (other.statement->reducer == Reducer::None && reads(site, other.statement->array) &&
          std::ranges::all_of(concat(value.factors, value.divisors),
                              [&](const Expr& part) { return !is_data(part) || operand_load(part); })) {
        append_unique(scalings, other.statement->id);
      }
    }
  }
  for (const std::string& id : scalings) scheduler.try_add("inline {}", id);
  for (const std::string& id : products) scheduler.try_add("factor {}", id);
}

// Whatever else stands in the batch loops is inlined or gets a nest of its own.
void clear_batch_loops(Scheduler& scheduler, const std::string& maximum, size_t depth) {
  const auto strangers = [&] {
    std::vector<std::string> before;
    std::string last_of_row;
    bool has_later = false;
    for (const Site& site : sites_beside(scheduler, maximum)) {
      if (site.is_inside(*scheduler.site(maximum).loops[depth - 1])) {
        last_of_row = site.statement->id;
      } else if (last_of_row.empty()) {
        before.push_back(site.statement->id);
      } else {
        has_later = true;
      }
    }
    return std::pair(before, has_later ? last_of_row : "");
  };
  for (const std::string& id : strangers().first) {
    if (scheduler.site(id).statement->subscripts.empty()) scheduler.try_add("inline {}", id);
  }
  const auto [before, last_of_row] = strangers();
  const std::string outermost = scheduler.site(maximum).loops.front()->name;
  if (!before.empty()) scheduler.add("fission {} after {}", outermost, before.back());
  if (!last_of_row.empty()) scheduler.add("fission {} after {}", outermost, last_of_row);
}

std::optional<std::array<Type, 3>> operand_types(const Softmax& softmax) {
  const Expr term = score_product(softmax).term;
  const Fraction& others = value_product(softmax).others;
  if (term->op != Op::Mul || others.factors.size() != 1 || !others.divisors.empty()) return std::nullopt;
  std::array cells{operand_load(term[0]), operand_load(term[1]), operand_load(others.factors.front())};
  if (!std::ranges::all_of(cells, [](const Expr& cell) { return cell && !has_reduction(cell); }))
    return std::nullopt;
  if (mentions(cells[0], softmax.key->name)) std::swap(cells[0], cells[1]);
  if (mentions(cells[0], softmax.key->name) || !mentions(cells[2], softmax.key->name)) return std::nullopt;
  return std::array{cells[0]->type, cells[1]->type, cells[2]->type};
}

// Moves the longest loop that shares the keys and values innermost, or makes one.
void choose_rows(Scheduler& scheduler, const std::string& maximum, const Softmax& softmax) {
  std::vector<Expr> shared = loads_in(score_product(softmax).term);
  const WeightedSum& values = value_product(softmax);
  std::ranges::copy_if(loads_in(values.others.expr()), std::back_inserter(shared),
                       [&](const Expr& cell) { return mentions(cell, values.axes); });
  std::erase_if(shared, [&](const Expr& cell) { return !mentions(cell, softmax.key->name); });
  const Site site = scheduler.site(maximum);
  std::vector<std::string> loops = names_of(slice(site.loops, 0, softmax.depth));
  std::string row;
  for (const std::string& loop : loops) {
    const bool is_shared =
        std::ranges::none_of(shared, [&](const Expr& cell) { return mentions(cell, loop); });
    if (is_shared &&
        (row.empty() || scheduler.likely_extent(site, loop) >= scheduler.likely_extent(site, row)))
      row = loop;
  }
  if (row.empty()) {
    scheduler.split(maximum, loops.back(), {1}, {loops.back() + "_each", "row"});
  } else if (row != loops.back()) {
    std::erase(loops, row);
    scheduler.add("reorder {}", scheduler.references(maximum, concat(loops, {row})));
  }
}

Dimension dimension_of(const Scheduler& scheduler, const std::string& statement, const std::string& loop) {
  const Site site = scheduler.site(statement);
  return {loop, scheduler.likely_extent(site, loop), Scheduler::is_extent_known(site, loop)};
}

}  // namespace

int64_t AttentionPattern::batches() const {
  int64_t count = 1;
  for (const Dimension& dimension : batch) count = std::min(count * dimension.extent, kLargestSize);
  return count;
}

AttentionPattern prepare_attention(Scheduler& scheduler, const std::string& maximum) {
  Softmax softmax = prepare_softmax(scheduler, maximum);
  const auto look_again = [&] {
    auto found = find_softmax(scheduler.program(), scheduler.site(maximum));
    if (const auto* mismatch = std::get_if<Mismatch>(&found)) Scheduler::abandon(mismatch->reason);
    softmax = std::get<Softmax>(std::move(found));
  };
  if (softmax.depth == 0) Scheduler::abandon("");
  if (!operand_types(softmax)) factor_scores(scheduler, maximum, softmax.depth);
  clear_batch_loops(scheduler, maximum, softmax.depth);
  look_again();
  choose_rows(scheduler, maximum, softmax);
  look_again();

  const Site site = scheduler.site(maximum);
  AttentionPattern pattern{.maximum = maximum,
                           .key = dimension_of(scheduler, maximum, site.loops.back()->name),
                           .type = site.statement->value->type,
                           .operand_types = operand_types(softmax)};
  for (size_t depth = 0; depth < softmax.depth; ++depth) {
    const std::string& loop = site.loops[depth]->name;
    if (const auto conflict = LoopView(scheduler, {maximum, depth}).obstacle())
      Scheduler::abandon(conflict->describe({loop}));
    pattern.batch.push_back(dimension_of(scheduler, maximum, loop));
  }
  pattern.row = pattern.batch.back();
  pattern.batch.pop_back();
  const std::string scores = score_product(softmax).statement;
  for (const std::string& loop : scheduler.site(scores).statement->reduced)
    pattern.depth.push_back(dimension_of(scheduler, scores, loop));
  const WeightedSum& values = value_product(softmax);
  for (const Loop* loop : values.axes)
    pattern.columns.push_back(dimension_of(scheduler, values.statement, loop->name));
  return pattern;
}

}  // namespace tw
