#include "analysis/projection.h"

#include "analysis/encoding.h"
#include "analysis/indices.h"
#include "analysis/isl_bridge.h"
#include "ir/simplify.h"
#include "support/algorithm.h"

namespace tw {
namespace {

using isl::own;
using isl::Owned;

/// Whether an unknown of an Encoding is free of ties to others.
bool stands_alone(const Expr& meaning) {
  const Op op = meaning->op;
  const bool tied = op == Op::Min || op == Op::Max || op == Op::Select ||
                    (op == Op::FloorDiv && meaning[1]->op == Op::Integer);
  return meaning->type == Type::Index && !tied;
}

/// Conditions as an isl set. The unknowns that are to stay are its parameters, and the rest its dimensions.
class SetQuestion {
 public:
  SetQuestion(const std::vector<Expr>& conditions, const std::function<bool(const Expr&)>& stays)
      : encoding_(conditions) {
    isl::start_question();
    for (size_t unknown = 0; unknown < encoding_.unknown_count(); ++unknown) {
      const Expr& meaning = encoding_.meaning(unknown);
      if (!stands_alone(meaning) || !stays(meaning)) continue;
      columns_.add(unknown);
      parameters_.push_back(meaning);
    }
    columns_.parameters = static_cast<int>(parameters_.size());
    for (size_t unknown = 0; unknown < encoding_.unknown_count(); ++unknown) columns_.add(unknown);
  }

  [[nodiscard]] isl_set* set() const { return to_set(encoding_.formula()); }

  [[nodiscard]] int dimension_of(const Expr& meaning) const {
    size_t unknown = 0;
    while (encoding_.meaning(unknown) != meaning) ++unknown;
    return columns_.of_unknown.at(unknown) - columns_.parameters;
  }

  /// Rounds down.
  [[nodiscard]] Expr to_expr(const Owned<isl_aff>& rational) const {
    isl_aff* value = rational.get();
    const int64_t denominator = isl::to_integer(isl_aff_get_denominator_val(value));
    const auto scaled = [&](isl_val* factor) {
      return isl::to_integer(isl_val_mul(factor, isl_aff_get_denominator_val(value)));
    };
    Expr sum = integer(scaled(isl_aff_get_constant_val(value)));
    for (int i = 0; i < columns_.parameters; ++i) {
      sum = sum + parameters_[i] * scaled(isl_aff_get_coefficient_val(value, isl_dim_param, i));
    }
    for (int i = 0; i < isl_aff_dim(value, isl_dim_div); ++i) {
      const int64_t factor = scaled(isl_aff_get_coefficient_val(value, isl_dim_div, i));
      if (factor != 0) sum = sum + to_expr(own(isl_aff_get_div(value, i))) * factor;
    }
    return simplify(floor_div(sum, denominator));
  }

  [[nodiscard]] std::vector<Expr> to_conditions(const Owned<isl_basic_set>& piece) const {
    const auto constraints = own(isl_basic_set_get_constraint_list(piece.get()));
    std::vector<Expr> conditions;
    for (int i = 0; i < isl_constraint_list_size(constraints.get()); ++i) {
      const auto constraint = own(isl_constraint_list_get_at(constraints.get(), i));
      const Op op = isl_constraint_is_equality(constraint.get()) == isl_bool_true ? Op::Equal : Op::LessEqual;
      const Expr value = to_expr(own(isl_constraint_get_aff(constraint.get())));
      append(conditions, conjuncts(simplify(binary(op, integer(0), value))));
    }
    return conditions;
  }

 private:
  [[nodiscard]] isl_set* to_set(const Formula& formula) const {
    auto all = own(isl_set_from_basic_set(isl::to_set(formula.system, columns_)));
    for (const Formula::Choice& choice : formula.choices) {
      auto any = own(isl_set_empty(isl_set_get_space(all.get())));
      for (const Formula& alternative : choice) {
        isl_set* more = to_set(alternative);
        any = own(isl_set_union(any.release(), more));
      }
      all = own(isl_set_intersect(all.release(), any.release()));
    }
    return all.release();
  }

  Encoding encoding_;
  isl::Columns columns_;
  std::vector<Expr> parameters_;
};

}  // namespace

bool is_understood(const Expr& expr) {
  if (expr->type != Type::Index && expr->type != Type::Bool) return false;
  switch (expr->op) {
    case Op::Integer: return true;
    case Op::Var: return expr->type == Type::Index;
    case Op::Mul:
      if (!as_integer(expr[0]) && !as_integer(expr[1])) return false;
      break;
    case Op::FloorDiv:
    case Op::Mod:
      if (!as_integer(expr[1])) return false;
      break;
    case Op::Neg:
    case Op::Not:
    case Op::Add:
    case Op::Sub:
    case Op::Min:
    case Op::Max:
    case Op::And:
    case Op::Or:
    case Op::Select: break;
    default:
      if (!is_comparison(expr->op) || expr[0]->type != Type::Index) return false;
  }
  return std::ranges::all_of(expr->operands, is_understood);
}

std::vector<Expr> project(const std::vector<Expr>& conditions, const std::set<std::string>& hidden) {
  std::vector<Expr> untouched;
  std::vector<Expr> touched;
  for (const Expr& condition : conditions) {
    (mentions_any(condition, hidden) ? touched : untouched).push_back(condition);
  }
  if (touched.empty()) return untouched;

  const SetQuestion question(touched, [&](const Expr& meaning) { return !mentions_any(meaning, hidden); });
  const auto shadow = own(isl_set_compute_divs(isl_set_coalesce(isl_set_params(question.set()))));
  const auto pieces = own(isl_set_get_basic_set_list(shadow.get()));
  std::vector<Expr> alternatives;
  alternatives.reserve(isl_basic_set_list_size(pieces.get()));
  for (int i = 0; i < isl_basic_set_list_size(pieces.get()); ++i) {
    alternatives.push_back(
        conjunction(question.to_conditions(own(isl_basic_set_list_get_at(pieces.get(), i)))));
  }
  return concat(std::move(untouched), conjuncts(simplify(disjunction(alternatives))));
}

std::vector<Expr> convex_hull(const std::vector<Expr>& conditions) {
  const SetQuestion question(conditions, [](const Expr& /*meaning*/) { return true; });
  return question.to_conditions(own(isl_set_polyhedral_hull(isl_set_params(question.set()))));
}

std::vector<Expr> largest_values(const Expr& index, const std::vector<Expr>& conditions,
                                 const std::set<std::string>& hidden) {
  const Expr value = var("the value");  // no identifier, so it is new
  const SetQuestion question(concat({equal(value, index)}, conditions), [&](const Expr& meaning) {
    return meaning->op == Op::Var && meaning != value && !hidden.contains(meaning->name);
  });
  const int position = question.dimension_of(value);
  isl_set* all = isl_set_project_out(question.set(), isl_dim_set, 0, position);
  auto values = own(isl_set_project_out(all, isl_dim_set, 1, isl_set_dim(all, isl_dim_set) - 1));
  const auto relaxed = own(isl_set_remove_divs(isl_set_copy(values.get())));
  if (isl_set_dim_has_upper_bound(relaxed.get(), isl_dim_set, 0) != isl_bool_true) return {};

  const auto largest = own(isl_pw_aff_coalesce(isl_set_dim_max(values.release(), 0)));
  std::vector<Owned<isl_aff>> pieces;
  const auto collect = [](isl_set* region, isl_aff* piece, void* list) {
    isl_set_free(region);
    static_cast<decltype(pieces)*>(list)->emplace_back(piece);
    return isl_stat_ok;
  };
  if (isl_pw_aff_foreach_piece(largest.get(), collect, &pieces) != isl_stat_ok) isl::report_failure();
  std::vector<Expr> formulas;
  for (const Owned<isl_aff>& piece : pieces) append_unique(formulas, question.to_expr(piece));
  return formulas;
}

}  // namespace tw
