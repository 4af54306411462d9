#include "analysis/softmax.h"

#include <numbers>

#include "analysis/conflicts.h"
#include "ir/reductions.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

// The conditions and the term of a reduction over one loop, with `key` as its variable.
Masked over_key(const Reduction& reduction, const Expr& key) {
  const auto& [variable, begin, end] = reduction.ranges.front();
  const auto at_key = [&, &variable = variable](const Expr& form) {
    return simplify(substitute(form, {{variable->name, key}}));
  };
  const Expr in_range = as_inequalities(conjunction({less_equal(begin, key), less(key, end)}));
  return {tidy_conditions({in_range, at_key(reduction.condition)}), at_key(reduction.term)};
}

// c*a - c*b as (a - b)*c, for a c that reads no array.
Expr with_scale_outside(const Expr& exponent) {
  if (exponent->op != Op::Sub) return exponent;
  const auto is_scale = [](const Expr& part) { return loads_in(part).empty(); };
  Fraction first = fraction_of(exponent[0]);
  Fraction second = fraction_of(exponent[1]);
  Fraction scale = second.take(is_scale);
  const auto remove = [](std::vector<Expr>& from, const std::vector<Expr>& parts) {
    return std::ranges::all_of(parts, [&](const Expr& part) {
      const auto found = std::ranges::find(from, part);
      if (found == from.end()) return false;
      from.erase(found);
      return true;
    });
  };
  if (scale.empty() || !remove(first.factors, scale.factors) || !remove(first.divisors, scale.divisors))
    return exponent;
  scale.factors.insert(scale.factors.begin(), first.expr() - second.expr());
  return scale.expr();
}

class Finder {
 public:
  Finder(const Program& program, const Site& maximum, size_t depth)
      : maximum_(maximum),
        forms_(program, maximum, depth),
        facts_(concat(bounds_of(slice(maximum.loops, 0, depth)), program.signature.assumptions)),
        softmax_{.depth = depth} {}

  std::variant<Softmax, Mismatch> run() {
    const std::string& id = maximum_.statement->id;
    describe_maximum();
    if (const auto array = forms_.take_unready()) return not_ready(id, *array);
    if (has_reduction(conjunction(concat(softmax_.conditions, {less(softmax_.begin, softmax_.end)})))) {
      return Mismatch{fmt::format("the keys of {} depend on another reduction", id),
                      "Put that condition into the score, as `... if CONDITION else -inf`"};
    }
    for (const Site& site : forms_.later_sites()) {
      const Statement& statement = *site.statement;
      if (statement.reduced.size() != 1 || reduction_depth(site) < softmax_.depth) continue;
      if (statement.reducer == Reducer::Max) consider_maximum(site);
      if (statement.reducer == Reducer::Sum) consider_sum(site);
      if (!mismatch_.unfactored.empty()) return mismatch_;
    }
    if (!softmax_.sums.empty()) return softmax_;
    if (!mismatch_.reason.empty()) return mismatch_;
    return Mismatch{
        fmt::format("no sum in the loops around {0} has the factor exp(score - {1}), with the score "
                    "of which {0} takes the maximum",
                    id, maximum_.statement->array),
        "If there is one in another nest, `fuse` the loops over the rows first"};
  }

 private:
  static Mismatch not_ready(const std::string& id, const std::string& array) {
    return {fmt::format("{} needs {}, which is not ready before the maximum and has no single definition", id,
                        array),
            fmt::format("Use `fission` to finish {} first", array)};
  }

  void describe_maximum() {
    const Reduction reduction = forms_.of_reduction(maximum_);
    form_ = anonymous(reduction.expr());
    softmax_.key = reduction.ranges.front().variable;
    softmax_.begin = reduction.ranges.front().begin;
    softmax_.end = reduction.ranges.front().end;
    softmax_.conditions = conjuncts(forms_.of(maximum_, conjunction(maximum_.statement->conditions)));
    const Masked terms = over_key(reduction, softmax_.key);
    softmax_.score = without_infinities(terms.value);
    softmax_.score.conditions = tidy_conditions(concat(terms.conditions, softmax_.score.conditions));
  }

  [[nodiscard]] bool is_maximum(const Expr& form) const {
    return as_reduction(form) && anonymous(form) == form_;
  }
  [[nodiscard]] bool needs_maximum(const Expr& form) const {
    return std::ranges::any_of(loads_in(form), [&](const Expr& cell) { return is_maximum(cell); });
  }

  [[nodiscard]] bool follows(const std::vector<Expr>& claims, const std::vector<Expr>& from) const {
    const auto plain = [](const std::vector<Expr>& forms) {
      return as_inequalities(anonymous(conjunction(forms)));
    };
    return implies(concat(facts_, {plain(from)}), plain(claims));
  }

  void consider_maximum(const Site& site) {
    const bool is_same = is_maximum(forms_.of_reduction(site).expr());
    if (!forms_.take_unready() && is_same && site.statement->conditions == maximum_.statement->conditions)
      softmax_.maxima.push_back(site.statement->id);
  }

  void consider_sum(const Site& site) {
    const std::string& id = site.statement->id;
    const Masked terms = over_key(forms_.of_reduction(site), softmax_.key);
    const Masked term = without_zeros(terms.value);
    const Expr runs = forms_.of(site, conjunction(site.statement->conditions));
    const auto unready = forms_.take_unready();
    WeightedSum sum{.statement = id,
                    .conditions = tidy_conditions(concat(concat({runs}, terms.conditions), term.conditions)),
                    .others = fraction_of(term.value)};
    const auto weight = take_weight(sum.others);
    if (!weight) return;
    const Masked score = without_infinities(weight->difference[0]);
    for (const Expr& mask : score.conditions) {
      if (!follows({mask}, softmax_.score.conditions)) sum.conditions.push_back(mask);
    }
    const Expr rest = conjunction(concat(sum.conditions, {equal(sum.others.expr(), sum.others.expr())}));
    if (unready) {
      mismatch_ = not_ready(id, *unready);
    } else if (anonymous(score.value) != anonymous(softmax_.score.value) ||
               !follows(concat(softmax_.conditions, softmax_.score.conditions),
                        concat(sum.conditions, score.conditions))) {
      mismatch_ = {fmt::format("{} has scores in its exponential that are not among those of {}", id,
                               maximum_.statement->id),
                   "Give both the same score, mask and range"};
    } else if (!is_usable_rate(weight->rate, site)) {
      mismatch_ = {fmt::format("the factor {} in the exponent of {} is not known to be one positive number",
                               to_string(weight->rate), id),
                   "Make it a part of the score, before the maximum is taken"};
    } else if (needs_maximum(rest)) {
      refuse_other_factors(sum);
    } else if (find_axes(sum, site, rest)) {
      softmax_.rate = weight->rate;
      softmax_.sums.push_back(std::move(sum));
    }
  }

  std::optional<Exponential> take_weight(Fraction& term) const {
    for (auto factor = term.factors.begin(); factor != term.factors.end(); ++factor) {
      auto weight =
          as_exponential(*factor, [&](const Expr& difference) { return is_maximum(difference[1]); });
      if (!weight) continue;
      term.factors.erase(factor);
      return weight;
    }
    return std::nullopt;
  }

  [[nodiscard]] bool is_usable_rate(const Expr& rate, const Site& site) const {
    return (!softmax_.rate || rate == softmax_.rate) && is_positive(rate, facts_) &&
           !mentions(rate, softmax_.key->name) && !mentions(rate, slice(site.loops, softmax_.depth));
  }

  void refuse_other_factors(const WeightedSum& sum) {
    Fraction changing = sum.others;
    changing.take([&](const Expr& part) { return !mentions(part, softmax_.key->name); });
    const bool can_factor = !needs_maximum(changing.expr()) && !needs_maximum(conjunction(sum.conditions));
    mismatch_ = {
        fmt::format("beside its exponential, {} has a factor that needs the finished {}", sum.statement,
                    maximum_.statement->array),
        can_factor ? fmt::format("Try `factor {}` first", sum.statement) : "Leave it in a pass of its own",
        can_factor ? sum.statement : ""};
  }

  // A sum of the weights alone is the same in every iteration of the loops around it.
  bool find_axes(WeightedSum& sum, const Site& site, const Expr& rest) {
    const Nest inner = slice(site.loops, softmax_.depth);
    if (sum.others.empty() && !mentions(rest, inner)) return true;
    for (const Loop* loop : inner) {
      if (loop->name == site.statement->reduced.front()) continue;
      sum.axes.push_back(loop);
      const Expr bounds = less(loop->begin, loop->end);
      if (!mentions(bounds, inner) && loads_in(bounds).empty()) continue;
      mismatch_ = {fmt::format("the bounds of loop {} around {} depend on data or on another loop of the row",
                               loop->name, sum.statement),
                   "Leave it in a pass of its own"};
      return false;
    }
    return true;
  }

  const Site& maximum_;
  ClosedForms forms_;
  std::vector<Expr> facts_;
  Expr form_;  // of the maximum, anonymous
  Softmax softmax_;
  Mismatch mismatch_;
};

}  // namespace

std::variant<Softmax, Mismatch> find_softmax(const Program& program, const Site& maximum) {
  const Statement& statement = *maximum.statement;
  const Type type = statement.value->type;
  if (!statement.is_reduction() || statement.reducer != Reducer::Max || !is_float(type) || is_half(type)) {
    return Mismatch{statement.id + " is no maximum of f32 or f64 values",
                    "Name a statement such as `top[i] = max(j, x[i,j])`"};
  }
  const size_t depth = reduction_depth(maximum);
  if (depth + 1 != maximum.loops.size()) {
    return Mismatch{
        fmt::format("{} has more loops than one from {} inward", statement.id, maximum.loops[depth]->name),
        "Use `online` before that loop is split or moved"};
  }
  return Finder(program, maximum, depth).run();
}

std::optional<Exponential> as_exponential(const Expr& value, const std::function<bool(const Expr&)>& wanted) {
  const bool is_binary = value->function == Function::Exp2 || value->function == Function::Exp2Flushed;
  if (value->op != Op::Call || (value->function != Function::Exp && !is_binary)) return std::nullopt;
  Fraction rate = fraction_of(with_scale_outside(value[0]));
  const auto found = std::ranges::find_if(
      rate.factors, [&](const Expr& factor) { return factor->op == Op::Sub && wanted(factor); });
  if (found == rate.factors.end()) return std::nullopt;
  Exponential exponential{.difference = *found};
  rate.factors.erase(found);
  if (is_binary) rate.factors.push_back(real(std::numbers::ln2, value->type));
  exponential.rate = rate.expr();
  return exponential;
}

Expr binary_rate(const Expr& rate) {
  Fraction fraction = fraction_of(rate);
  // An exponent that was to the base 2 gets its factor back unrounded.
  const auto natural = std::ranges::find(fraction.factors, real(std::numbers::ln2, rate->type));
  const double conversion = natural == fraction.factors.end() ? std::numbers::log2e : 1;
  if (natural != fraction.factors.end()) fraction.factors.erase(natural);
  const Fraction literals = fraction.take([](const Expr& part) { return constant_value(part).has_value(); });
  fraction.factors.insert(fraction.factors.begin(),
                          real(conversion * constant_value(literals.expr()).value_or(1), rate->type));
  return fraction.expr();
}

}  // namespace tw
