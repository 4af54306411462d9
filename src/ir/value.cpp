#include "ir/value.h"

#include <cmath>
#include <cstring>
#include <limits>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

/// A 16-bit IEEE format: a sign, an exponent and `kFractionBits`.
template <int kFractionBits>
struct ShortFloat {
  static constexpr int kBias = (1 << (14 - kFractionBits)) - 1;
  static constexpr int kSign = 0x8000;
  static constexpr int kUnit = 1 << kFractionBits;
  static constexpr int kInfinity = kSign - kUnit;

  uint16_t bits = 0;

  ShortFloat() = default;
  explicit ShortFloat(double number)
      : bits(static_cast<uint16_t>((std::signbit(number) ? kSign : 0) | encode(std::fabs(number)))) {}

  explicit operator double() const { return (bits & kSign) != 0 ? -decode(bits - kSign) : decode(bits); }

 private:
  static int encode(double magnitude) {
    if (std::isnan(magnitude)) return kInfinity | kUnit / 2;
    if (magnitude == 0) return 0;
    const int exponent = std::max(std::ilogb(magnitude), 1 - kBias);
    if (exponent > kBias) return kInfinity;
    // The leading 1 lands in the exponent field, and so does a carry from rounding.
    const auto significand =
        static_cast<int>(std::nearbyint(std::ldexp(magnitude, kFractionBits - exponent)));
    return (exponent + kBias - 1) * kUnit + significand;
  }

  static double decode(int magnitude) {
    if (magnitude > kInfinity) return std::numeric_limits<double>::quiet_NaN();
    if (magnitude == kInfinity) return std::numeric_limits<double>::infinity();
    if (magnitude < kUnit) return std::ldexp(magnitude, 1 - kBias - kFractionBits);
    const int64_t rebiased = magnitude + int64_t{1023 - kBias} * kUnit;
    return std::bit_cast<double>(rebiased << (52 - kFractionBits));
  }
};

using Half = ShortFloat<10>;
using BrainFloat = ShortFloat<7>;

/// Calls `action` with a value of the C++ type that stands for `type`.
template <typename Action>
auto with_type(Type type, const Action& action) {
  switch (type) {
    case Type::Bool: return action(bool{});
    case Type::I8: return action(int8_t{});
    case Type::I16: return action(int16_t{});
    case Type::I32: return action(int32_t{});
    case Type::U8: return action(uint8_t{});
    case Type::U16: return action(uint16_t{});
    case Type::U32: return action(uint32_t{});
    case Type::U64: return action(uint64_t{});
    case Type::F16: return action(Half{});
    case Type::BF16: return action(BrainFloat{});
    case Type::F32: return action(float{});
    case Type::F64: return action(double{});
    case Type::I64:
    case Type::Index: break;
  }
  return action(int64_t{});
}

template <typename T>
T get(Value value) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(value.integer);
  } else {
    return static_cast<T>(value.real());
  }
}

template <typename T, typename Number>
Value make(Number number) {
  if constexpr (std::is_integral_v<T>) {
    return {static_cast<int64_t>(static_cast<T>(number))};
  } else {
    return Value::from_real(static_cast<double>(static_cast<T>(number)));
  }
}

/// Unsigned 64-bit arithmetic wraps, and its low bits are right for every narrower type.
uint64_t bits(Value value) {
  return static_cast<uint64_t>(value.integer);
}

Value truncate(double number, bool to_u64) {
  if (std::isnan(number)) return {};
  if (to_u64 && number >= 0) return number < 0x1p64 ? make<uint64_t>(number) : Value{-1};
  if (number >= 0x1p63) return {std::numeric_limits<int64_t>::max()};
  return make<int64_t>(std::max(number, -0x1p63));
}

/// Folds the bits that a double would lose into one that it keeps, so that a second rounding does no harm.
template <typename T>
double to_double_with_sticky_bit(T number) {
  constexpr T kLost = 0x7ff;
  const bool is_large = std::fabs(static_cast<double>(number)) >= 0x1p53;
  return static_cast<double>(is_large && (number & kLost) != 0 ? (number & ~kLost) | (kLost + 1) : number);
}

/// `From` is int64_t, uint64_t or double: between them they hold every Value.
template <typename From, typename To>
Value cast_value(Value value, Value /*unused*/, Value /*unused*/) {
  const auto number = get<From>(value);
  if constexpr (std::is_same_v<To, bool>) {
    return make<bool>(number != 0);
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    return make<To>(truncate(number, std::is_same_v<To, uint64_t>).integer);
  } else if constexpr (std::is_class_v<To> && std::is_integral_v<From>) {
    return make<To>(to_double_with_sticky_bit(number));
  } else {
    return make<To>(number);
  }
}

Operation conversion(Type from, Type to) {
  return with_type(to, [from]<typename To>(To) -> Operation {
    if (is_float(from)) return cast_value<double, To>;
    return from == Type::U64 ? cast_value<uint64_t, To> : cast_value<int64_t, To>;
  });
}

template <typename T>
Value divide_down(Value a, Value b, Value /*unused*/) {
  if (b.integer == 0) return {};
  if (std::is_unsigned_v<T>) return make<T>(bits(a) / bits(b));
  return b.integer == -1 ? make<T>(-bits(a)) : Value{floor_div(a.integer, b.integer)};
}

template <typename T>
Value modulo(Value a, Value b, Value /*unused*/) {
  return b.integer == 0 ? Value{} : make<T>(bits(a) - bits(divide_down<T>(a, b, {})) * bits(b));
}

template <typename T>
Value shift_right(Value a, Value count, Value /*unused*/) {
  if (std::is_signed_v<T>) return {a.integer >> std::min<uint64_t>(bits(count), 63)};
  return make<T>(bits(count) < 64 ? bits(a) >> bits(count) : 0);
}

template <typename T>
Value integer_power(Value base, Value exponent, Value /*unused*/) {
  if (std::is_signed_v<T> && exponent.integer < 0 && base.integer != 1 && base.integer != -1) return {};
  uint64_t result = 1;
  for (uint64_t square = bits(base), rest = bits(exponent); rest != 0; square *= square, rest /= 2) {
    if (rest % 2 != 0) result *= square;
  }
  return make<T>(result);
}

template <typename T>
T reversed_bits(T number) {
  T reversed = 0;
  for (size_t bit = 0; bit < 8 * sizeof(T); ++bit, number >>= 1) reversed = reversed << 1 | (number & 1);
  return reversed;
}

Operation reinterpretation(Type from, Type to) {
  return with_type(from, [to]<typename From>(From) {
    return with_type(to, []<typename To>(To) -> Operation {
      // NOLINTNEXTLINE(misc-redundant-expression): only for some pairs of types
      if constexpr (sizeof(From) == sizeof(To) && sizeof(To) >= 4) {
        return [](Value a, Value, Value) { return make<To>(std::bit_cast<To>(get<From>(a))); };
      } else {
        bug("only 4 or 8 bytes are reinterpreted, as as many");
      }
    });
  });
}

// An Operation that computes `formula` from the operands a, b and c, seen as `Operand`, and gives a T.
#define TW_OPERATION(Operand, formula)                    \
  [](Value first, Value second, Value third) {            \
    [[maybe_unused]] const auto a = get<Operand>(first);  \
    [[maybe_unused]] const auto b = get<Operand>(second); \
    [[maybe_unused]] const auto c = get<Operand>(third);  \
    return make<T>(formula);                              \
  }

template <typename Operand>
Operation comparison(Op op) {
  using T = bool;
  switch (op) {
    case Op::Less: return TW_OPERATION(Operand, a < b);
    case Op::LessEqual: return TW_OPERATION(Operand, a <= b);
    case Op::Equal: return TW_OPERATION(Operand, a == b);
    case Op::NotEqual: return TW_OPERATION(Operand, a != b);
    default: return nullptr;
  }
}

Operation logical_operation(Op op) {
  using T = bool;
  switch (op) {
    case Op::Not:
    case Op::BitNot: return TW_OPERATION(bool, !a);
    case Op::And:
    case Op::BitAnd:
    case Op::Mul:
    case Op::Min: return TW_OPERATION(bool, a&& b);
    case Op::Or:
    case Op::BitOr:
    case Op::Add:
    case Op::Max: return TW_OPERATION(bool, a || b);
    case Op::BitXor: return TW_OPERATION(bool, a != b);
    default: return comparison<int64_t>(op);
  }
}

template <typename T>
Operation integer_operation(Op op, Function function) {
  switch (op) {
    case Op::Neg: return TW_OPERATION(uint64_t, -a);
    case Op::BitNot: return TW_OPERATION(uint64_t, ~a);
    case Op::Add: return TW_OPERATION(uint64_t, a + b);
    case Op::Sub: return TW_OPERATION(uint64_t, a - b);
    case Op::Mul: return TW_OPERATION(uint64_t, a * b);
    case Op::FloorDiv: return divide_down<T>;
    case Op::Mod: return modulo<T>;
    // As C computes them, so that a false promise of non-negative operands shows in the simulator too.
    case Op::Quotient: return TW_OPERATION(T, b > 0 ? a / b : 0);
    case Op::Remainder: return TW_OPERATION(T, b > 0 ? a % b : 0);
    case Op::Min: return TW_OPERATION(T, std::min(a, b));
    case Op::Max: return TW_OPERATION(T, std::max(a, b));
    case Op::ShiftLeft: return TW_OPERATION(uint64_t, b < 64 ? a << b : 0);
    case Op::ShiftRight: return shift_right<T>;
    case Op::BitAnd: return TW_OPERATION(uint64_t, a & b);
    case Op::BitOr: return TW_OPERATION(uint64_t, a | b);
    case Op::BitXor: return TW_OPERATION(uint64_t, a ^ b);
    case Op::Call:
      if (function == Function::Pow) return integer_power<T>;
      if (function == Function::Abs)
        return TW_OPERATION(uint64_t, std::is_signed_v<T> && (a >> 63) != 0 ? -a : a);
      if constexpr (std::is_unsigned_v<T>) {
        if (function == Function::PopCount) return TW_OPERATION(T, std::popcount(a));
        if (function == Function::LeadingZeros) return TW_OPERATION(T, std::countl_zero(a));
        if (function == Function::ReverseBits) return TW_OPERATION(T, reversed_bits(a));
      }
      return nullptr;
    default: return comparison<T>(op);
  }
}

template <typename T>
Operation float_function(Function function) {
  switch (function) {
    case Function::Abs: return TW_OPERATION(T, std::fabs(a));
    case Function::Sqrt: return TW_OPERATION(T, std::sqrt(a));
    case Function::Rsqrt: return TW_OPERATION(T, 1 / std::sqrt(a));
    case Function::Exp: return TW_OPERATION(T, std::exp(a));
    case Function::Exp2: return TW_OPERATION(T, std::exp2(a));
    case Function::Log: return TW_OPERATION(T, std::log(a));
    case Function::Log2: return TW_OPERATION(T, std::log2(a));
    case Function::Log10: return TW_OPERATION(T, std::log10(a));
    case Function::Sin: return TW_OPERATION(T, std::sin(a));
    case Function::Cos: return TW_OPERATION(T, std::cos(a));
    case Function::Tan: return TW_OPERATION(T, std::tan(a));
    case Function::Asin: return TW_OPERATION(T, std::asin(a));
    case Function::Acos: return TW_OPERATION(T, std::acos(a));
    case Function::Atan: return TW_OPERATION(T, std::atan(a));
    case Function::Atan2: return TW_OPERATION(T, std::atan2(a, b));
    case Function::Sinh: return TW_OPERATION(T, std::sinh(a));
    case Function::Cosh: return TW_OPERATION(T, std::cosh(a));
    case Function::Tanh: return TW_OPERATION(T, std::tanh(a));
    case Function::Erf: return TW_OPERATION(T, std::erf(a));
    case Function::Erfc: return TW_OPERATION(T, std::erfc(a));
    case Function::Floor: return TW_OPERATION(T, std::floor(a));
    case Function::Ceil: return TW_OPERATION(T, std::ceil(a));
    case Function::Pow: return TW_OPERATION(T, std::pow(a, b));
    case Function::Fma: return TW_OPERATION(T, std::fma(a, b, c));
    case Function::Exp2Flushed: return TW_OPERATION(T, a < -126 ? 0 : std::exp2(a));
    case Function::QuickDivide: return TW_OPERATION(T, a / b);
    case Function::Asinh: return TW_OPERATION(T, std::asinh(a));
    case Function::Acosh: return TW_OPERATION(T, std::acosh(a));
    case Function::Atanh: return TW_OPERATION(T, std::atanh(a));
    case Function::Cbrt: return TW_OPERATION(T, std::cbrt(a));
    case Function::Expm1: return TW_OPERATION(T, std::expm1(a));
    case Function::Log1p: return TW_OPERATION(T, std::log1p(a));
    case Function::Logb: return TW_OPERATION(T, std::logb(a));
    case Function::Tgamma: return TW_OPERATION(T, std::tgamma(a));
    case Function::Lgamma: return TW_OPERATION(T, std::lgamma(a));
    case Function::Trunc: return TW_OPERATION(T, std::trunc(a));
    case Function::Rint: return TW_OPERATION(T, std::rint(a));
    case Function::Hypot: return TW_OPERATION(T, std::hypot(a, b));
    case Function::Copysign: return TW_OPERATION(T, std::copysign(a, b));
    case Function::Fmod: return TW_OPERATION(T, std::fmod(a, b));
    case Function::Remainder: return TW_OPERATION(T, std::remainder(a, b));
    case Function::Nextafter: return TW_OPERATION(T, std::nextafter(a, b));
    case Function::Ldexp: return TW_OPERATION(T, std::ldexp(a, static_cast<int>(b)));
    case Function::PopCount:
    case Function::LeadingZeros:
    case Function::ReverseBits: break;
  }
  return nullptr;
}

template <typename T>
Operation float_operation(Op op, Function function) {
  switch (op) {
    case Op::Neg: return TW_OPERATION(T, -a);
    case Op::Add: return TW_OPERATION(T, a + b);
    case Op::Sub: return TW_OPERATION(T, a - b);
    case Op::Mul: return TW_OPERATION(T, a * b);
    case Op::Div: return TW_OPERATION(T, a / b);
    case Op::Min: return TW_OPERATION(T, std::fmin(a, b));
    case Op::Max: return TW_OPERATION(T, std::fmax(a, b));
    case Op::Call: return float_function<T>(function);
    default: return comparison<T>(op);
  }
}

#undef TW_OPERATION

}  // namespace

Value convert(Value value, Type from, Type to) {
  return conversion(from, to)(value, {}, {});
}

double to_double(Value value, Type type) {
  return convert(value, type, Type::F64).real();
}

Value from_double(double number, Type type) {
  return convert(Value::from_real(number), Type::F64, type);
}

Value value_of(const ScalarValue& scalar, Type type) {
  if (const auto* number = std::get_if<double>(&scalar)) return from_double(*number, type);
  return convert({std::get<int64_t>(scalar)}, Type::I64, type);
}

Value value_of(const Expr& literal) {
  return literal->op == Op::Real ? Value::from_real(literal->real)
                                 : value_of(literal->integer, literal->type);
}

Value load_element(Type type, const void* array, int64_t index) {
  // Any byte but 0 is true, and a C++ bool must not hold such a byte.
  if (type == Type::Bool) return make<bool>(static_cast<const uint8_t*>(array)[index] != 0);
  return with_type(type, [&]<typename T>(T element) {
    std::memcpy(&element, static_cast<const char*>(array) + index * int64_t{sizeof(T)}, sizeof(T));
    if constexpr (std::is_class_v<T>) return Value::from_real(static_cast<double>(element));
    return make<T>(element);
  });
}

void store_element(Type type, void* array, int64_t index, Value value) {
  with_type(type, [&]<typename T>(T element) {
    element = get<T>(value);
    std::memcpy(static_cast<char*>(array) + index * int64_t{sizeof(T)}, &element, sizeof(T));
  });
}

Operation operation_of(const Expr& expr) {
  ensure(!expr->operands.empty(), "an operation needs operands");
  const Type type = expr->operands.front()->type;
  if (expr->op == Op::Cast) return conversion(type, expr->type);
  if (expr->op == Op::Reinterpret) return reinterpretation(type, expr->type);
  if (expr->op == Op::Select) return [](Value a, Value b, Value c) { return a.integer != 0 ? b : c; };
  const Operation operation = with_type(type, [&]<typename T>(T) -> Operation {
    if constexpr (std::is_same_v<T, bool>) {
      return logical_operation(expr->op);
    } else if constexpr (std::is_integral_v<T>) {
      return integer_operation<T>(expr->op, expr->function);
    } else if constexpr (std::is_floating_point_v<T>) {
      return float_operation<T>(expr->op, expr->function);
    } else {
      return nullptr;
    }
  });
  if (operation == nullptr) {
    bug(fmt::format("operation {} has no meaning for {}", static_cast<int>(expr->op), name_of(type)));
  }
  return operation;
}

}  // namespace tw
