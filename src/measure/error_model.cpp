#include "measure/error_model.h"

#include <algorithm>

#include "session/precision.h"

namespace tw {
namespace {

// An operand's significand lies between 1 and 2, so these deviations are 0.74 of what they would be at 1.
constexpr TermError kRoundedToF16{.most = 0x1p-11, .deviation = 0.43 * 0x1p-11};
constexpr TermError kRoundedToBf16{.most = 0x1p-8, .deviation = 0.43 * 0x1p-8};
constexpr TermError kCutToTf32{.most = 0x1p-9, .deviation = 0.34 * 0x1p-10};
// Each operand loses up to 2^-22, as does leaving out the product of the low parts. The rest is for
// truncation.
constexpr TermError kSplitInTwo{.most = 0x1p-20, .deviation = 0x1p-23};
constexpr double kSplitRoundings = 4;

bool is_stored_in_16_bits(const Expr& operand) {
  return operand->op == Op::Cast && is_half(operand[0]->type);
}

bool is_exact_product(const Expr& term) {
  return term->op == Op::Mul && std::ranges::all_of(term->operands, is_stored_in_16_bits) &&
         term[0][0]->type == term[1][0]->type;
}

bool has_two_operands(const Expr& term) {
  const std::vector<Expr> loads = loads_in(term);
  return std::set<Expr>(loads.begin(), loads.end()).size() >= 2;
}

/// The fellow operand has a 16-bit type that the term reads, or else one that the program has elsewhere.
TermError narrowing_of(const Expr& term, const Program& program) {
  std::set<Type> types;
  for (const Expr& access : loads_in(term)) {
    if (is_half(access->type)) types.insert(access->type);
  }
  if (types.empty()) types = float_types_of(program);
  return types.contains(Type::BF16) ? kRoundedToBf16 : kRoundedToF16;
}

}  // namespace

ErrorModel error_model_of(const Plan& plan) {
  return {.precision = precision_used(plan),
          .narrows = has_step(plan, "narrow"),
          .on_tensor_cores = uses_tensor_cores(plan.program)};
}

Liberties liberties_of(const ErrorModel& model, const Program& program, const Expr& term) {
  if (term->type != Type::F32 || !has_two_operands(term)) return {};
  Liberties liberties{.truncates = model.on_tensor_cores, .partial_sums = model.partial_sums};
  if (is_exact_product(term)) return liberties;
  if (model.precision == Precision::Tf32) liberties.terms = kCutToTf32;
  if (model.precision == Precision::Split) {
    liberties.terms = kSplitInTwo;
    liberties.roundings = kSplitRoundings;
    liberties.truncates = liberties.truncates && model.narrows;  // the schedule has to keep that small itself
  }
  if (model.narrows) {
    liberties.terms = std::max(liberties.terms, narrowing_of(term, program),
                               [](const TermError& a, const TermError& b) { return a.most < b.most; });
  }
  return liberties;
}

}  // namespace tw
