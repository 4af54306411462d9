// fold_scale weight:   score = x/8;  top = max(j, score);  weight = exp(score - top)
//            becomes   top = max(j, x);  weight = exp2(fma(x, c, -c*top))       with c = log2(e)/8
//
// The scale leaves the scores and all maxima of them, which is right if it is positive, and whatever else
// reads those puts it back. The product c*top is rounded, so the exponent is off by an ulp of it: harmless
// for sums of products, and ruinous where a mask of -1e9 was added to them. Every exponential of two maxima
// rounds them in the same way, so that error cancels in a ratio of sums.
#include <limits>
#include <utility>

#include "analysis/softmax.h"
#include "steps/definitions.h"
#include "support/algorithm.h"

namespace tw {
namespace {

using Arrays = std::set<std::string>;

Expr lowest() {
  return real(std::numeric_limits<float>::lowest(), Type::F32);
}

// Whether dividing the `scaled` arrays by a positive number does the same to `value`. The lowest number only
// ever stands in for -inf.
bool scales_with(const Expr& value, const Arrays& scaled) {
  switch (value->op) {
    case Op::Load: return scaled.contains(value->name);
    case Op::Real: return is_minus_infinity(value) || value == lowest();
    case Op::Max: return scales_with(value[0], scaled) && scales_with(value[1], scaled);
    case Op::Select: return scales_with(value[1], scaled) && scales_with(value[2], scaled);
    default: return false;
  }
}

bool reads_any(const Expr& value, const Arrays& arrays) {
  return std::ranges::any_of(loads_in(value), [&](const Expr& cell) { return arrays.contains(cell->name); });
}

std::vector<Site> writers_of(const Program& program, const std::string& array) {
  std::vector<Site> writers = sites_in(program.body);
  std::erase_if(writers, [&](const Site& site) { return site.statement->array != array; });
  return writers;
}

bool keeps_scale(const Statement& statement, const Arrays& scaled) {
  return (statement.reducer == Reducer::None || statement.reducer == Reducer::Max) &&
         scales_with(statement.value, scaled);
}

// The scores, and the temporaries that only ever hold some of them.
Arrays maxima_of(const Program& program, const std::string& scores) {
  Arrays scaled{scores};
  for (size_t known = 0; std::exchange(known, scaled.size()) != scaled.size();) {
    for (const auto& [name, temporary] : program.temporaries) {
      Arrays with_it = scaled;
      with_it.insert(name);
      const std::vector<Site> writers = writers_of(program, name);
      if (std::ranges::any_of(writers,
                              [&](const Site& site) { return reads_any(site.statement->value, scaled); }) &&
          std::ranges::all_of(writers,
                              [&](const Site& site) { return keeps_scale(*site.statement, with_it); })) {
        scaled = std::move(with_it);
      }
    }
  }
  return scaled;
}

// A sum of products, or a function that is bounded.
bool is_moderate(const Program& program, const Expr& factor) {
  if (factor->op == Op::Call) return factor->function == Function::Tanh;
  if (factor->op != Op::Load || program.argument(factor->name) != nullptr) return false;
  return std::ranges::all_of(writers_of(program, factor->name), [&](const Site& site) {
    const Statement& writer = *site.statement;
    const Expr value = without_infinities(writer.value).value;
    return writer.is_reduction() ? writer.reducer == Reducer::Sum && fraction_of(value).factors.size() > 1
                                 : value == target_of(writer);
  });
}

// Takes the scale out of the statement that defines the scores.
Fraction take_scale(Program& program, const Site& site) {
  const Statement& definition = *site.statement;
  const Masked masked = without_infinities(definition.value);
  if (definition.is_reduction() && is_moderate(program, target_of(definition))) return {};
  Fraction rest = fraction_of(masked.value);
  Fraction scale =
      rest.take([&](const Expr& part) { return loads_in(part).empty() && !mentions(part, site.loops); });
  if (definition.reducer != Reducer::None || rest.factors.size() != 1 || !rest.divisors.empty() ||
      !is_moderate(program, rest.factors.front())) {
    refuse(fmt::format(
               "the score {} is more than a scaled sum of products, and may hold an additive mask or bias",
               to_string(masked.value)),
           "Leave this step out: with such a term, the rounding of the folded scale can exceed the scores");
  }
  if (!is_positive(scale.expr(), program.signature.assumptions)) {
    refuse(
        fmt::format("the scale {} is not known to be positive, so the largest score may not stay the largest",
                    to_string(scale.expr())),
        "Write it as a literal or as 1/sqrt(SIZE), or leave this step out");
  }
  statement_of(program, definition.id).value =
      simplify(select(conjunction(masked.conditions), rest.expr(), identity_of(Reducer::Max, Type::F32)));
  return scale;
}

class Rescaler {
 public:
  Rescaler(std::string scores, Arrays scaled, Fraction scale)
      : scores_(std::move(scores)), scaled_(std::move(scaled)), scale_(std::move(scale)) {}

  // What `value` was, now that the arrays lack the scale.
  [[nodiscard]] Expr restored(const Expr& value) const {
    if (!reads_any(value, scaled_)) return value;
    if (scales_with(value, scaled_) || is_difference(value)) return times_scale(unscaled(value));
    const auto exponential = as_exponential(value, [&](const Expr& part) { return is_difference(part); });
    if (!exponential || !loads_in(exponential->rate).empty() || !is_positive(exponential->rate, {}))
      return map_operands(value, [&](const Expr& operand) { return restored(operand); });
    const Expr rate = binary_rate(times_scale(exponential->rate, false));
    const auto rounded = [&](const Expr& part) { return maximum(unscaled(part) * rate, lowest()); };
    const Expr& difference = exponential->difference;
    const bool is_score = difference[0]->op == Op::Load && difference[0]->name == scores_;
    return call(Function::Exp2Flushed,
                {is_score ? call(Function::Fma, {difference[0], rate, unary(Op::Neg, rounded(difference[1]))})
                          : rounded(difference[0]) - rounded(difference[1])});
  }

  // For a value that scales with the arrays: only its conditions need them as they were.
  [[nodiscard]] Expr unscaled(const Expr& value) const {
    if (value->op == Op::Select) return select(restored(value[0]), unscaled(value[1]), unscaled(value[2]));
    return map_operands(value, [&](const Expr& operand) {
      return value->op == Op::Load ? restored(operand) : unscaled(operand);
    });
  }

 private:
  [[nodiscard]] bool is_difference(const Expr& value) const {
    return value->op == Op::Sub && scales_with(value[0], scaled_) && scales_with(value[1], scaled_);
  }

  [[nodiscard]] Expr times_scale(const Expr& value, bool as_literal = true) const {
    const auto literal = constant_value(scale_.expr());
    if (scale_.empty()) return value;
    return literal && as_literal
               ? value * real(*literal, Type::F32)
               : Fraction{Type::F32, concat({value}, scale_.factors), scale_.divisors}.expr();
  }

  std::string scores_;
  Arrays scaled_;
  Fraction scale_;
};

}  // namespace

void steps::fold_scale(Program& program, StepArguments& arguments) {
  const std::string id = arguments.statement();
  const Expr value = site_of(program, id).statement->value;
  const auto exponential = as_exponential(value, [&](const Expr& difference) {
    return difference[0]->op == Op::Load && program.temporaries.contains(difference[0]->name);
  });
  if (!exponential || value->type != Type::F32) {
    refuse(fmt::format("{} is no f32 exp(score - maximum) whose scores are a temporary", to_string(value)),
           "Name the statement `weight` that `online` makes");
  }
  const std::string scores = exponential->difference[0]->name;
  const Arrays scaled = maxima_of(program, scores);
  const std::vector<Site> writers = writers_of(program, scores);
  const auto only_masks = [&](const Site& site) { return keeps_scale(*site.statement, {scores}); };
  if (!scales_with(exponential->difference[1], scaled) ||
      !std::all_of(writers.begin() + 1, writers.end(), only_masks)) {
    refuse(fmt::format("{} is no temporary that holds a maximum of {} as it is first written",
                       to_string(exponential->difference[1]), scores),
           "Use `online` first");
  }
  const std::string definition = writers.front().statement->id;
  const Rescaler rescaler(scores, scaled, take_scale(program, writers.front()));
  for_each_statement(program.body, [&](Statement& statement) {
    if (statement.id == definition) return;
    const Expr old_value = statement.value;
    change_expressions(statement, [&](const Expr& expr) { return rescaler.restored(expr); });
    if (scaled.contains(statement.array)) statement.value = rescaler.unscaled(old_value);
  });
  for_each_loop(program.body, [&](Loop& loop) {
    for (Expr* bound : {&loop.begin, &loop.end}) *bound = rescaler.restored(*bound);
  });
  merge_copy(program, definition);
}

}  // namespace tw
