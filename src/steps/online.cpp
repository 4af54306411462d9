// online top 128: a maximum, and the sums of exp(score - top) that wait for it, in one pass over tiles of
// keys.
//
//   top = -inf;  shift = lowest;  u = 0
//   for j0:  score[j1] = f(j) if j is a key else -inf
//            tile_top = max(j1, score[j1]);  top = maximum(top, tile_top)
//            alpha = exp(shift - tile_top), and shift = tile_top, if tile_top - shift > slack; else alpha = 1
//            weight[j1] = exp(score[j1] - shift)
//            u = u*alpha + sum(j1, weight[j1]*g(j))
//   u *= exp(shift - top)
//
// After each tile, u is the sum of exp(f - shift)*g over the keys so far: alpha rebases every earlier term,
// and distributes over their sum. The shift starts at the lowest finite number, so keys that are masked get
// the weight 0, not NaN, even if no other has come yet. analysis/softmax.h says which statements qualify.
//
// `optimistic` takes no maximum until a tile's weights add up to too much, and then does that tile again.
// `pieces` deals the tiles out in turn to several passes, whose results are merged as tiles would be.
#include <limits>

#include "analysis/footprint.h"
#include "analysis/shift_invariance.h"
#include "analysis/softmax.h"
#include "steps/definitions.h"
#include "steps/draft.h"
#include "support/algorithm.h"

namespace tw {
namespace {

constexpr int64_t kLargestOnlineTile = 1 << 16;
constexpr int64_t kMostPieces = 1 << 12;
// A weight stays below 2 to this power, which leaves the sums room in f32.
constexpr int64_t kMostSlack = 20;

struct Options {
  int64_t tile = 1;
  int64_t slack = 0;
  int64_t pieces = 1;
  bool is_optimistic = false;
};

// One sum of the kernel, or several that are equal.
struct Accumulator {
  const WeightedSum* sum = nullptr;
  std::vector<std::string> statements;
  std::vector<Expr> guards;  // of its terms
  Expr running;
  Expr result;

  [[nodiscard]] const std::string& id() const { return statements.front(); }
};

// A bound that is the `tighter` of several, without those that read data if another is left.
Expr without_data(const Expr& bound, Op tighter) {
  if (bound->op != tighter) return bound;
  const Expr a = without_data(bound[0], tighter);
  const Expr b = without_data(bound[1], tighter);
  if (loads_in(a).empty() == loads_in(b).empty()) return binary(tighter, a, b);
  return loads_in(a).empty() ? a : b;
}

class OnePass {
 public:
  OnePass(Program& program, const Site& maximum, const Softmax& softmax, const Options& options)
      : program_(program),
        softmax_(softmax),
        options_(options),
        id_(maximum.statement->id),
        type_(maximum.statement->value->type),
        row_loops_(slice(maximum.loops, 0, softmax.depth)),
        draft_(program, maximum, softmax.depth) {}

  void write() {
    lay_out_keys();
    gather_sums();
    Loop row;
    top_ = result_top_ = draft_.declare(row, array_name(id_), type_);
    for (Accumulator& each : accumulators_)
      each.running = each.result = draft_.declare(row, array_name(each.id()), type_, each.sum->axes);
    if (options_.pieces == 1) {
      write_pass(row);
      for (const Accumulator& each : accumulators_) {
        if (rebase_)
          draft_.add(row, each.id() + "_rebase", each.sum->axes, each.running, rebase_, Reducer::Product);
      }
    } else {
      write_pieces(row);
    }
    replace_old_statements(std::move(row));
  }

 private:
  [[nodiscard]] std::string array_name(const std::string& id) const {
    const std::string& array = site_of(program_, id).statement->array;
    return program_.temporaries.contains(array) ? array : array + "_running";
  }

  [[nodiscard]] Expr number(double value) const { return real(value, type_); }
  [[nodiscard]] Expr lowest() const {
    return number(type_ == Type::F32 ? std::numeric_limits<float>::lowest()
                                     : std::numeric_limits<double>::lowest());
  }

  [[nodiscard]] Expr exponential(const Expr& score, const Expr& shift) const {
    if (type_ == Type::F32)
      return call(Function::Exp2Flushed, {(score - shift) * binary_rate(softmax_.rate)});
    return call(Function::Exp,
                {softmax_.rate == number(1) ? score - shift : (score - shift) * softmax_.rate});
  }

  [[nodiscard]] Expr piece() const { return options_.pieces == 1 ? integer(0) : var(pieces_.name); }

  [[nodiscard]] Expr at_key(const Expr& form) const {
    const Expr tile = var(tiles_.name) * options_.pieces + piece();
    return simplify(substitute(form, {{softmax_.key->name, tile * options_.tile + var(keys_.name)}}),
                    ranges_of({&keys_}));
  }

  // The tiles are the same for all rows, so that rows can share them. `trim` takes away those that are not
  // needed.
  void lay_out_keys() {
    const Nest last = slice(row_loops_, row_loops_.empty() ? 0 : row_loops_.size() - 1);
    const Expr begin = lower_bound(without_data(softmax_.begin, Op::Max), last);
    const Expr end = upper_bound(without_data(softmax_.end, Op::Min), last);
    const std::string key = without_quote(softmax_.key->name);
    const auto first_from = [&](const Expr& tile) {
      return simplify(ceil_div(tile - piece(), options_.pieces));
    };
    pieces_ = loop_over(draft_.loop_name(key + "_piece"), integer(0), integer(options_.pieces));
    tiles_ = loop_over(draft_.loop_name(key + "0"),
                       first_from(floor_div(begin ? begin : softmax_.begin, options_.tile)),
                       first_from(ceil_div(end ? end : softmax_.end, options_.tile)));
    for (Expr* bound : {&tiles_.begin, &tiles_.end}) *bound = simplify(*bound, ranges_of({&pieces_}));
    keys_ = loop_over(draft_.loop_name(key + "1"), integer(0), integer(options_.tile));
    facts_ = concat(bounds_of(concat(row_loops_, {&pieces_, &tiles_, &keys_})), softmax_.conditions);
    mask_ = at_keys(softmax_.score.conditions);
  }

  [[nodiscard]] std::vector<Expr> at_keys(std::vector<Expr> conditions) const {
    for (Expr& condition : conditions) condition = for_all_rows(condition);
    return not_implied(program_, conditions, facts_);
  }

  // What moves with the keys drops the loops of one iteration, which may have been made to stand for rows.
  [[nodiscard]] Expr for_all_rows(const Expr& form) const {
    Substitution single;
    for (const Loop* loop : row_loops_) {
      if (constant_extent(*loop) == 1) single[loop->name] = loop->begin;
    }
    return at_key(rewrite(form, [&](const Expr& node) {
      const bool is_read_or_test = (node->op == Op::Load && !as_reduction(node)) || is_comparison(node->op);
      return is_read_or_test && mentions(node, softmax_.key->name) ? substitute(node, single) : node;
    }));
  }

  void gather_sums() {
    for (const WeightedSum& sum : softmax_.sums) {
      const std::vector<Expr> guards = guards_of(sum);
      const auto same = std::ranges::find_if(accumulators_, [&](const Accumulator& other) {
        return sum.axes.empty() && other.sum->axes.empty() && other.guards == guards &&
               anonymous(other.sum->others.expr()) == anonymous(sum.others.expr());
      });
      if (same != accumulators_.end()) {
        same->statements.push_back(sum.statement);
      } else {
        accumulators_.push_back({.sum = &sum, .statements = {sum.statement}, .guards = guards});
      }
    }
    // The largest product comes last, where `lag` can take it.
    std::ranges::stable_sort(accumulators_, {}, [](const Accumulator& each) {
      return std::pair(each.sum->axes.size(), !each.sum->others.empty());
    });
  }

  // A masked key has the weight 0, but its other factors may not exist.
  std::vector<Expr> guards_of(const WeightedSum& sum) {
    std::vector<Expr> guards = at_keys(sum.conditions);
    const std::vector<Expr> unmasked = concat(facts_, {as_inequalities(conjunction(mask_))});
    if (sum.others.empty()) return not_implied(program_, guards, concat(unmasked, mask_));
    const Expr others = for_all_rows(sum.others.expr());
    if (has_reduction(others)) return guards;
    // Where the ends of the arrays follow from the mask, both say so, also for rows that pad a tile.
    const Expr in_bounds = conjunction(missing_bounds(program_, others, concat(facts_, bounds_of(sum.axes))));
    for (const Expr& bound : conjuncts(as_inequalities(in_bounds))) {
      if (!loads_in(bound).empty() || !implies(unmasked, bound)) continue;
      for (auto* conditions : {&guards, &mask_}) {
        if (!contains(*conditions, bound)) conditions->insert(conditions->begin(), bound);
      }
    }
    return guards;
  }

  void write_pass(Loop& pass) {
    shift_ = options_.is_optimistic ? top_ : draft_.declare(pass, "shift", type_);
    if (!options_.is_optimistic) draft_.add(pass, id_ + "_start", {}, top_, identity_of(Reducer::Max, type_));
    draft_.add(pass, "shift_start", {}, shift_, lowest());
    for (const Accumulator& each : accumulators_)
      draft_.add(pass, each.id() + "_start", each.sum->axes, each.running, number(0));
    Loop tile = tiles_;
    write_tile(tile);
    pass.body.emplace_back(std::move(tile));
    if (options_.is_optimistic) return;
    rebase_ = draft_.declare(pass, "rebase", type_);
    draft_.add(pass, "rebase", {}, rebase_, exponential(shift_, maximum(top_, lowest())));
  }

  void write_tile(Loop& tile) {
    const Nest keys{&keys_};
    const Expr masked =
        select(conjunction(mask_), for_all_rows(softmax_.score.value), identity_of(Reducer::Max, type_));
    const Expr score = draft_.declare(tile, "score", type_, keys);
    draft_.add(tile, "score", keys, score, draft_.unfold(tile, keys, simplify(masked), {}, facts_));

    const Expr weight = draft_.declare(tile, "weight", type_, keys);
    std::vector<Expr> is_redone;
    if (options_.is_optimistic) {
      tile_total_ = draft_.declare(tile, "tile_total", type_);
      draft_.add(tile, "weight_guess", keys, weight, exponential(score, shift_));
      draft_.add(tile, "tile_total", keys, tile_total_, weight, Reducer::Sum).reduced = {keys_.name};
      is_redone = {less(number(1 << kMostSlack), tile_total_)};
    }
    const Expr alpha = write_new_shift(tile, score, is_redone);
    draft_.add(tile, "weight", keys, weight, exponential(score, shift_)).conditions = is_redone;
    for (const Accumulator& each : accumulators_) write_terms(tile, each, weight, alpha, is_redone);
  }

  // Gives alpha.
  Expr write_new_shift(Loop& tile, const Expr& score, const std::vector<Expr>& conditions) {
    const Expr tile_top = draft_.declare(tile, "tile_top", type_);
    Statement& reduction = draft_.add(tile, "tile_top", {&keys_}, tile_top, score, Reducer::Max);
    reduction.reduced = {keys_.name};
    reduction.term_conditions = conditions;
    if (!options_.is_optimistic) draft_.add(tile, id_, {}, top_, tile_top, Reducer::Max);

    const Expr slack =
        binary(Op::Div, number(static_cast<double>(options_.slack)), binary_rate(softmax_.rate));
    const auto literal = constant_value(slack);
    const Expr moves = options_.slack == 0 ? less(number(0), tile_top - shift_)
                                           : less(literal ? number(*literal) : slack, tile_top - shift_);
    Expr alpha = draft_.declare(tile, "alpha", type_);
    draft_.add(tile, "alpha", {}, alpha, select(moves, exponential(shift_, tile_top), number(1)));
    draft_.add(tile, "shift", {}, shift_, select(moves, tile_top, shift_));
    return alpha;
  }

  void write_terms(Loop& tile, const Accumulator& each, const Expr& weight, const Expr& alpha,
                   const std::vector<Expr>& is_redone) {
    const WeightedSum& sum = *each.sum;
    Statement& rescale =
        draft_.add(tile, each.id() + "_rescale", sum.axes, each.running, alpha, Reducer::Product);
    if (!sum.axes.empty() && (options_.slack > 0 || options_.is_optimistic))
      rescale.conditions = {binary(Op::NotEqual, alpha, number(1))};

    const Nest loops = concat({&keys_}, sum.axes);
    std::vector<Expr> guards = conjuncts(draft_.unfold(tile, loops, conjunction(each.guards), {}, facts_));
    Expr term = weight;
    if (!sum.others.empty()) {
      Fraction others =
          fraction_of(draft_.unfold(tile, loops, for_all_rows(sum.others.expr()), guards, facts_));
      others.factors.insert(others.factors.begin(), weight);
      term = others.expr();
    } else if (options_.is_optimistic && guards.empty() && sum.axes.empty()) {
      draft_.add(tile, each.id() + "_guess", {}, each.running, tile_total_, Reducer::Sum).conditions = {
          negation(is_redone.front())};
      guards = is_redone;
    }
    draft_.add(tile, each.id(), loops, each.running, term, Reducer::Sum).conditions = guards;
  }

  void write_pieces(Loop& row) {
    Loop pass = pieces_;
    top_ = draft_.declare(pass, array_name(id_) + "_piece", type_);
    for (Accumulator& each : accumulators_)
      each.running = draft_.declare(pass, array_name(each.id()) + "_piece", type_, each.sum->axes);
    write_pass(pass);
    const Expr tops = draft_.declare(row, array_name(id_) + "_pieces", type_, {&pieces_});
    draft_.add(pass, id_ + "_pieces", {}, tops, top_);
    std::vector<Expr> sums;
    for (const Accumulator& each : accumulators_) {
      sums.push_back(
          draft_.declare(row, array_name(each.id()) + "_pieces", type_, concat({&pieces_}, each.sum->axes)));
      draft_.add(pass, each.id() + "_pieces", each.sum->axes, sums.back(),
                 rebase_ ? each.running * rebase_ : each.running);
    }
    row.body.emplace_back(std::move(pass));

    const Loop parts =
        loop_over(draft_.loop_name(without_quote(softmax_.key->name) + "_part"), pieces_.begin, pieces_.end);
    const auto of_part = [&](const Expr& cell) {
      return substitute(cell, {{pieces_.name, var(parts.name)}});
    };
    draft_.add(row, id_ + "_merge", {&parts}, result_top_, of_part(tops), Reducer::Max).reduced = {
        parts.name};
    const Expr share = draft_.declare(row, "share", type_, {&parts});
    draft_.add(row, "share", {&parts}, share, exponential(of_part(tops), maximum(result_top_, lowest())));
    for (size_t number = 0; number < sums.size(); ++number) {
      const Accumulator& each = accumulators_[number];
      draft_
          .add(row, each.id() + "_merge", concat(each.sum->axes, {&parts}), each.result,
               of_part(sums[number]) * share, Reducer::Sum)
          .reduced = {parts.name};
    }
  }

  void replace_old_statements(Loop row) {
    std::vector<Expr> totals;
    ShiftedArrays shifted{
        result_top_->name, {}, softmax_.rate == number(1), less(softmax_.begin, softmax_.end)};
    for (const Accumulator& each : accumulators_) {
      shifted.sums.push_back(each.result->name);
      if (each.sum->others.empty() && each.guards.empty() && type_ == Type::F32)
        totals.push_back(each.result);
    }
    draft_.insert(std::move(row), softmax_.conditions);
    for (const Accumulator& each : accumulators_) {
      for (const std::string& id : each.statements) replace_reduction(program_, id, each.result);
    }
    for (const std::string& id : softmax_.maxima) replace_reduction(program_, id, result_top_);
    erase_unread(program_);
    if (options_.is_optimistic) require_no_use_of_the_shift(shifted);
    divide_quickly(totals);
    draft_.settle_names();
  }

  void require_no_use_of_the_shift(const ShiftedArrays& shifted) const {
    for (const Site& site : sites_in(program_.body)) {
      const Statement& statement = *site.statement;
      const bool is_new = without_quote(statement.id) != statement.id;
      if (is_new || ignores_shift(statement, shifted)) continue;
      refuse(fmt::format("{} needs the true maximum, which `optimistic` does not keep", statement.id),
             "Use the sums only in ratios and in `top + log(total)`, or leave `optimistic` out");
    }
  }

  // A sum of the weights is 0, or at least 1 and far from overflow, so its reciprocal is safe.
  void divide_quickly(const std::vector<Expr>& totals) {
    change_expressions(program_.body, [&](const Expr& expr) {
      return rewrite(expr, [&](const Expr& node) {
        if (node->op != Op::Div) return node;
        const bool is_guarded = node[1]->op == Op::Select && node[1][2] == number(1);
        return contains(totals, is_guarded ? node[1][1] : node[1])
                   ? call(Function::QuickDivide, node->operands)
                   : node;
      });
    });
  }

  Program& program_;
  const Softmax& softmax_;
  const Options options_;
  const std::string id_;
  const Type type_;
  const Nest row_loops_;
  Draft draft_;

  Loop pieces_, tiles_, keys_;
  std::vector<Expr> facts_;  // hold for every key of every tile
  std::vector<Expr> mask_;
  std::vector<Accumulator> accumulators_;
  Expr top_, result_top_, shift_, rebase_, tile_total_;
};

}  // namespace

void steps::online(Program& program, StepArguments& arguments) {
  const Site maximum = site_of(program, arguments.statement());
  const Options options{.tile = arguments.number("a tile size", 1, kLargestOnlineTile),
                        .slack = arguments.option("slack", 0, 0, kMostSlack),
                        .pieces = arguments.option("pieces", 1, 1, kMostPieces),
                        .is_optimistic = arguments.accept("optimistic")};
  if (options.is_optimistic && options.slack > 0)
    arguments.refuse_usage("`optimistic` has no use for a slack");
  const auto found = find_softmax(program, maximum);
  if (const auto* mismatch = std::get_if<Mismatch>(&found)) refuse(mismatch->reason, mismatch->remedy);
  OnePass(program, maximum, std::get<Softmax>(found), options).write();
}

}  // namespace tw
