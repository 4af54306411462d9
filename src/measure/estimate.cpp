#include "measure/estimate.h"

#include <algorithm>
#include <cmath>

namespace tw {
namespace {

struct Format {
  double rounding;  // twice the unit roundoff: the margin covers second-order terms and our own rounding
  double smallest;  // what underflow may lose
  double largest;
};

const Format& format_of(Type type) {
  static constexpr std::array<Format, 4> kFormats{{
      {0x1p-10, 0x1p-24, 65504},                                 // f16
      {0x1p-7, 0x1p-126, 0x1.FEp127},                            // bf16
      {0x1p-23, 0x1p-126, std::numeric_limits<float>::max()},    // f32
      {0x1p-52, 0x1p-1022, std::numeric_limits<double>::max()},  // f64
  }};
  return kFormats[static_cast<size_t>(type) - static_cast<size_t>(Type::F16)];
}

Estimate rounded(double value, double error, double roundings, Type type) {
  if (std::isnan(value) || std::isnan(error)) return {Value::from_real(value), kUnknown};
  if (std::isfinite(value) && value != 0 && roundings > 0) {
    const Format& format = format_of(type);
    error += roundings * (format.rounding * (std::abs(value) + error) + format.smallest);
    if (std::abs(value) + error > format.largest) error = kUnknown;
  }
  return {Value::from_real(value), error};
}

double roundings_of(const Expr& expr) {
  if (expr->op == Op::Add || expr->op == Op::Sub || expr->op == Op::Mul || expr->op == Op::Div) return 1;
  if (expr->op != Op::Call) return 0;
  switch (expr->function) {
    case Function::Abs:
    case Function::Floor:
    case Function::Ceil: return 0;
    case Function::Sqrt:
    case Function::Fma: return 1;
    default: return 8;  // the CUDA C++ Programming Guide, "Mathematical Functions", lists up to 5 ulp
  }
}

double distance(Value a, Value b, Type type) {
  if (a.integer == b.integer) return 0;
  const double difference = std::abs(to_double(a, type) - to_double(b, type));
  if (std::isnan(difference)) return kUnknown;
  return is_float(type) ? difference : std::max(difference, 1.0);
}

Value nudged(const Estimate& estimate, Type type, int direction) {
  if (is_float(type)) return Value::from_real(estimate.value.real() + direction * estimate.error);
  if (type == Type::Bool) return {1 - estimate.value.integer};
  const auto step = static_cast<uint64_t>(direction * std::llround(std::ceil(estimate.error)));
  return {static_cast<int64_t>(static_cast<uint64_t>(estimate.value.integer) + step)};
}

Type widened(Type type) {
  return is_float(type) ? Type::F64 : type;
}

}  // namespace

Primitive::Primitive(const Expr& expr)
    : op_(expr->op),
      type_(expr->type),
      operand_type_(expr[0]->type),
      roundings_(roundings_of(expr)),
      is_periodic_(op_ == Op::Call && expr->function >= Function::Sin && expr->function <= Function::Tan) {
  ExprNode wide = *expr;
  wide.type = widened(type_);
  for (Expr& operand : wide.operands) operand = var("operand", widened(operand->type));
  in_float64_ = operation_of(Expr(std::move(wide)));
}

Estimate Primitive::operator()(const Estimate& a, const Estimate& b, const Estimate& c) const {
  if (op_ == Op::Cast && is_float(type_)) return cast(a);
  const Value result = in_float64_(a.value, b.value, c.value);
  const bool is_certain = a.error == 0 && b.error == 0 && c.error == 0;
  const double error = is_certain ? 0 : passed_on({a, b, c}, result);
  return is_float(type_) ? rounded(result.real(), error, roundings_, type_) : Estimate{result, error};
}

Estimate Primitive::cast(const Estimate& operand) const {
  if (operand.error == 0) return {convert(operand.value, widened(operand_type_), type_)};
  const bool is_exact =
      operand_type_ == Type::Bool || (is_float(operand_type_) && bytes_of(type_) > bytes_of(operand_type_));
  return rounded(to_double(operand.value, operand_type_), operand.error, is_exact ? 0 : 1, type_);
}

double Primitive::passed_on(const std::array<Estimate, 3>& operands, Value result) const {
  const auto& [a, b, c] = operands;
  const double x = to_double(a.value, operand_type_);
  const double y = to_double(b.value, operand_type_);
  if (op_ == Op::Add || op_ == Op::Sub) return a.error + b.error;
  if (is_comparison(op_)) return std::abs(x - y) > a.error + b.error ? 0 : 1;
  if (op_ == Op::And || op_ == Op::Or) {
    const auto decides = [&](const Estimate& side) {
      return side.error == 0 && (side.value.integer != 0) == (op_ == Op::Or);
    };
    return decides(a) || decides(b) ? 0 : 1;
  }
  if (a.error + b.error + c.error == kUnknown) return type_ == Type::Bool ? 1 : kUnknown;
  if (op_ == Op::Mul && std::isfinite(x * y)) {
    return std::abs(x) * b.error + std::abs(y) * a.error + a.error * b.error;
  }
  if (op_ == Op::Cast && type_ == Type::Bool) return std::abs(x) > a.error ? 0 : 1;
  // Trying the ends of each operand's interval says nothing of a pole or a crest between them.
  if (op_ == Op::Div && b.error > 0 && b.error >= std::abs(y) / 2) return kUnknown;
  if (is_periodic_ && a.error > 0.5) return kUnknown;

  double error = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].error == 0) continue;
    std::array<Value, 3> values{a.value, b.value, c.value};
    double farthest = 0;
    for (const int direction : {-1, 1}) {
      values[i] = nudged(operands[i], operand_type_, direction);
      farthest = std::max(farthest, distance(in_float64_(values[0], values[1], values[2]), result, type_));
    }
    error += farthest;
  }
  return error;
}

Estimate either(const Estimate& likely, const Estimate& possible, Type type) {
  return {likely.value,
          std::max(likely.error, distance(likely.value, possible.value, type) + possible.error)};
}

void RunningSum::add(const Estimate& term) {
  const double value = term.value.real();
  term_errors_ += term.error;
  if (value == 0) return;
  exact_ += value;
  rounded_ = type_ == Type::F64 ? rounded_ + value : static_cast<float>(rounded_) + static_cast<float>(value);
  magnitudes_ += std::abs(value);
  squares_ += value * value;
  signs_ += value > 0 ? 1 : -1;
  largest_partial_ = std::max(largest_partial_, std::abs(static_cast<double>(exact_)));
  lanes_[terms_++ % lanes_.size()] += value;
  const auto off = static_cast<double>(std::abs(rounded_ - exact_));
  if (off > drift_ * magnitudes_) drift_ = off / magnitudes_;
}

Estimate RunningSum::total() const {
  const auto sum = static_cast<double>(exact_);
  if (!std::isfinite(sum)) return rounded(sum, term_errors_, 0, type_);
  if (terms_ <= 1) return rounded(sum, term_errors_ + error_of_liberties(magnitudes_), 0, type_);
  double lane_squares = 0;
  for (const double lane : lanes_) lane_squares += lane * lane;
  const double partial = std::max(largest_partial_, std::sqrt(std::max(squares_, lane_squares)));
  // At least 9 standard deviations, even if every partial sum were that large.
  const double scatter = 2 * std::sqrt(static_cast<double>(terms_)) * format_of(type_).rounding * partial;
  const double additions = liberties_.roundings * (scatter + 2 * drift_ * magnitudes_);
  return rounded(sum, term_errors_ + additions + error_of_liberties(partial), 1, type_);
}

double RunningSum::error_of_liberties(double partial) const {
  // What the terms' errors have in common scales the sum. The rest is random, and gets 9 standard deviations.
  const auto [most, deviation] = liberties_.terms;
  double error = std::min(most * magnitudes_,
                          most * std::abs(static_cast<double>(exact_)) + 9 * deviation * std::sqrt(squares_));
  if (liberties_.truncates) {
    // Tensor cores cut the sum to f32 after every 8 or 16 terms. They also cut each term, toward zero, to
    // half or a quarter of the sum's last place, which cancels as far as the signs do.
    const double last_places = static_cast<double>(terms_) / 8 + static_cast<double>(std::abs(signs_)) / 2;
    error += last_places * format_of(type_).rounding * partial;
  }
  if (liberties_.partial_sums) error += 4 * format_of(*liberties_.partial_sums).rounding * partial;
  return error;
}

}  // namespace tw
