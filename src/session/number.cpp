#include "session/number.h"

#include <charconv>
#include <cmath>
#include <limits>
#include <utility>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

template <typename Value>
std::optional<Number> parse_as(std::string_view text) {
  Value value{};
  const auto parsed = std::from_chars(text.data(), text.data() + text.size(), value);
  if (parsed.ec != std::errc() || parsed.ptr != text.data() + text.size()) return std::nullopt;
  return value;
}

struct Limits {
  int64_t low;
  uint64_t high;
};

Limits limits_of(Type type) {
  if (type == Type::Bool) return {0, 1};
  if (type == Type::Index) return {-kLargestSize, kLargestSize};
  const uint64_t all_ones = std::numeric_limits<uint64_t>::max() >> (64 - 8 * bytes_of(type));
  if (is_unsigned(type)) return {0, all_ones};
  return {-static_cast<int64_t>(all_ones / 2) - 1, all_ones / 2};
}

template <typename Integer>
std::optional<int64_t> within(Integer value, Limits limits) {
  if (std::cmp_less(value, limits.low) || std::cmp_greater(value, limits.high)) return std::nullopt;
  return static_cast<int64_t>(value);
}

std::optional<int64_t> within(double value, Limits limits) {
  if (value < -0x1p63 || value >= 0x1p64) return std::nullopt;
  return value < 0 ? within(static_cast<int64_t>(value), limits)
                   : within(static_cast<uint64_t>(value), limits);
}

}  // namespace

std::optional<Number> parse_number(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  text = text.substr(0, text.find_last_not_of(" \t") + 1);
  if (text == "true" || text == "True") return int64_t{1};
  if (text == "false" || text == "False") return int64_t{0};
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (const auto number = parse_as<int64_t>(text)) return number;
  if (const auto number = parse_as<uint64_t>(text)) return number;
  return parse_as<double>(text);
}

Type weak_type(const Number& number, Type default_type, const std::vector<Type>& array_types) {
  const bool meets_floats = std::ranges::any_of(array_types, is_float);
  if (is_float(default_type) && (meets_floats || std::holds_alternative<double>(number))) {
    return contains(array_types, Type::F64) ? Type::F64 : default_type;
  }
  const auto is_wide = [](Type type) { return type == Type::I64 || type == Type::U32 || type == Type::U64; };
  return std::ranges::any_of(array_types, is_wide) ? Type::I64 : Type::I32;
}

ScalarValue convert_number(const std::string& name, const Number& number, Type type) {
  const double approximation = std::visit([](auto value) { return static_cast<double>(value); }, number);
  if (is_float(type)) {
    const double rounded = type == Type::F64 ? approximation : static_cast<float>(approximation);
    if (std::isinf(rounded) && !std::isinf(approximation))
      fail("{} = {} is out of the range of {}", name, approximation, name_of(type));
    return rounded;
  }

  const auto text = [&] { return std::visit([](auto value) { return fmt::format("{}", value); }, number); };
  if (std::floor(approximation) != approximation) fail("{} = {} must be a whole number", name, text());
  const Limits limits = limits_of(type);
  if (const auto whole = std::visit([&](auto value) { return within(value, limits); }, number)) return *whole;
  fail("{} = {} is out of range: {} goes from {} to {}", name, text(),
       type == Type::Index ? "a size" : name_of(type), limits.low, limits.high);
}

}  // namespace tw
