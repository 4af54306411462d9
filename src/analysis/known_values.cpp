#include "analysis/known_values.h"

#include <array>

#include "analysis/fraction.h"
#include "analysis/masks.h"
#include "analysis/readable.h"
#include "ir/value.h"
#include "support/algorithm.h"

namespace tw {
namespace {

struct Known {
  Expr literal;               // empty if the value is not known
  bool is_from_mask = false;  // the exponential of -inf went into it

  [[nodiscard]] bool is(const Expr& value) const { return literal && literal == value; }
  [[nodiscard]] bool is_minus_infinity() const { return literal && tw::is_minus_infinity(literal); }
  [[nodiscard]] bool is_masked_zero() const { return is_from_mask && literal && literal->real == 0; }
};

// The instances of one statement in which some facts hold. The loops of a statement that is reached through
// a load get new variables, since the reader's may have the same names.
class Instances {
 public:
  Instances(const Program& program, const std::vector<Site>& sites, const Site& site, std::vector<Expr> facts)
      : program_(program), sites_(sites), site_(site), facts_(std::move(facts)) {}

  [[nodiscard]] Known value_of(const Expr& expr) const {
    if (expr->op == Op::Real || expr->op == Op::Integer) return {expr};
    if (expr->type == Type::Bool) return truth_of(expr);
    if (!is_float(expr->type) || expr->op == Op::Var) return {};
    if (expr->op == Op::Load) return value_of_cell(expr);
    if (expr->op != Op::Select) return value_of_operation(expr);
    const Known truth = truth_of(expr[0]);
    if (truth.literal) return value_of(expr[truth.is(boolean(true)) ? 1 : 2]);
    const Known second = value_of(expr[2]);
    const Known first = second.literal ? value_of(expr[1]) : Known{};
    return first.literal && second.is(first.literal) ? first : Known{};
  }

  [[nodiscard]] bool is_idle() const {
    const Statement& statement = *site_.statement;
    if (fails(concat(statement.conditions, statement.term_conditions))) return true;
    const Expr& value = statement.value;
    if (statement.reducer != Reducer::None)
      return value_of(value).is(identity_of(statement.reducer, value->type));
    return value->op == Op::Select && value[2] == target_of(statement) && fails({value[0]});
  }

 private:
  [[nodiscard]] bool fails(const std::vector<Expr>& conditions) const {
    return truth_of(conjunction(conditions)).is(boolean(false));
  }

  [[nodiscard]] Known truth_of(const Expr& condition) const {
    if (condition->op == Op::Integer) return {condition};
    if (is_comparison(condition->op) && is_float(condition[0]->type)) return value_of_operation(condition);
    const std::vector<Expr> parts = conjuncts(condition);
    if (parts.size() > 1) {
      bool all_hold = true;
      for (const Expr& part : parts) {
        const Known truth = truth_of(part);
        if (truth.is(boolean(false))) return truth;
        all_hold = all_hold && truth.literal;
      }
      return all_hold ? Known{boolean(true)} : Known{};
    }
    const Expr test = as_inequalities(substitute(condition, loops_));
    if (!is_satisfiable(concat(facts_, {test}))) return {boolean(false)};
    return implies(facts_, test) ? Known{boolean(true)} : Known{};
  }

  [[nodiscard]] Known value_of_operation(const Expr& expr) const {
    std::array<Known, 3> operands;
    std::array<Value, 3> values;
    bool all_known = true;
    bool is_from_mask = false;
    for (size_t number = 0; number < expr->operands.size(); ++number) {
      const Known& operand = operands.at(number) = value_of(expr[number]);
      all_known = all_known && operand.literal;
      is_from_mask = is_from_mask || operand.is_from_mask;
      if (operand.literal) values.at(number) = tw::value_of(operand.literal);
    }
    if (!all_known) return absorbed(expr, operands[0], operands[1]);
    const Value result = operation_of(expr)(values[0], values[1], values[2]);
    if (expr->type == Type::Bool) return {boolean(result.integer != 0)};
    return {real(result.real(), expr->type),
            is_from_mask || (result.real() == 0 && operands[0].is_minus_infinity())};
  }

  // Where one known operand settles the result.
  [[nodiscard]] Known absorbed(const Expr& expr, const Known& first, const Known& second) const {
    const bool is_product = expr->op == Op::Mul || (expr->op == Op::Call && expr->function == Function::Fma);
    if ((expr->op == Op::Add || expr->op == Op::Sub) && first.is_minus_infinity()) return first;
    if (expr->op == Op::Add && second.is_minus_infinity()) return second;
    if (is_product && first.is_minus_infinity() && is_positive(expr[1], facts_)) return first;
    if (expr->op == Op::Div && first.is_minus_infinity() &&
        is_positive(binary(Op::Div, real(1, expr->type), expr[1]), facts_)) {
      return first;
    }
    if ((expr->op == Op::Mul || expr->op == Op::Div) && first.is_masked_zero()) return first;
    return expr->op == Op::Mul && second.is_masked_zero() ? second : Known{};
  }

  // Known if all statements that may have written the cell last agree.
  [[nodiscard]] Known value_of_cell(const Expr& read) const {
    const size_t scope = scope_depth(read->name, site_.loops);
    if (scope == 0) return {};
    const Expr cell = simplify(substitute(read, loops_));
    std::vector<const Site*> writers;
    bool is_before = true;
    for (const Site& other : sites_) {
      is_before = is_before && other.statement != site_.statement;
      if (other.statement->array != read->name) continue;
      // Otherwise an earlier iteration of a loop around both may have written it.
      if (shared_depth(other.loops, site_.loops) > scope) return {};
      if (is_before) writers.insert(writers.begin(), &other);
    }
    Known agreed;
    for (const Site* writer : writers) {
      const Instances writing = reaching(*writer, scope, cell);
      if (writing.fails(writer->statement->conditions)) continue;
      const Known written = writing.written_value();
      if (!written.literal || (agreed.literal && !agreed.is(written.literal))) return {};
      agreed = written;
      if (writer != writers.back() && is_surely_written(*writer, scope, read)) break;
    }
    return agreed;
  }

  [[nodiscard]] bool is_surely_written(const Site& writer, size_t scope, const Expr& read) const {
    const auto conditions = where_written(program_, writer, scope, read);
    return conditions && truth_of(conjunction(*conditions)).is(boolean(true));
  }

  [[nodiscard]] Known written_value() const {
    const Statement& statement = *site_.statement;
    if (statement.reducer == Reducer::None) return value_of(statement.value);
    return statement.is_reduction() && is_idle()
               ? Known{identity_of(statement.reducer, statement.value->type)}
               : Known{};
  }

  // The instances of `writer` that write `cell`.
  [[nodiscard]] Instances reaching(const Site& writer, size_t scope, const Expr& cell) const {
    Instances writing(program_, sites_, writer, facts_);
    for (size_t depth = 0; depth < writer.loops.size(); ++depth) {
      const std::string& name = writer.loops[depth]->name;
      writing.loops_[name] =
          depth < scope ? substitute(var(name), loops_) : var(name + "'" + writer.statement->id);
    }
    std::vector<Expr> more = bounds_of(slice(writer.loops, scope));
    for (Expr& bound : more) bound = substitute(bound, writing.loops_);
    for (size_t axis = 0; axis < cell->operands.size(); ++axis)
      more.push_back(equal(substitute(writer.statement->subscripts[axis], writing.loops_), cell[axis]));
    append(writing.facts_, std::move(more));
    return writing;
  }

  const Program& program_;
  const std::vector<Site>& sites_;
  const Site& site_;
  std::vector<Expr> facts_;
  Substitution loops_;
};

std::vector<Expr> all_facts(const Program& program, const Site& site, const std::vector<Expr>& facts) {
  return concat(concat(bounds_of(site.loops), program.signature.assumptions),
                {as_inequalities(conjunction(facts))});
}

}  // namespace

Expr known_value(const Program& program, const Site& site, const Expr& expr, const std::vector<Expr>& facts) {
  const std::vector<Site> sites = sites_in(program.body);
  return Instances(program, sites, site, all_facts(program, site, facts)).value_of(expr).literal;
}

bool is_idle(const Program& program, const Site& site, const std::vector<Expr>& facts) {
  const std::vector<Site> sites = sites_in(program.body);
  return Instances(program, sites, site, all_facts(program, site, facts)).is_idle();
}

}  // namespace tw
