#include "sim/tensor_core.h"

#include <bit>
#include <cmath>
#include <cstring>

#include "ir/value.h"

namespace tw::sim {
namespace {

constexpr int kKeptBits = 25;
constexpr int kSmallestExponent = -126;
constexpr int kSmallestHalfExponent = -14;
// Exponents that stay extreme whatever is added to them.
constexpr int kOfZero = -10'000;
constexpr int kOfNonFinite = 100'000;

struct Factor {
  double value = 0;
  int exponent = kOfZero;
};

Factor factor_of(double value, int smallest_exponent) {
  if (value == 0) return {};
  const int exponent = ::ilogb(value);
  if (exponent == FP_ILOGBNAN || exponent > kOfNonFinite) return {value, kOfNonFinite};
  return {value, exponent > smallest_exponent ? exponent : smallest_exponent};
}

std::vector<Factor> decode(Type type, const std::vector<std::byte>& bytes) {
  constexpr int64_t kTf32Bits = 0xffffe000;
  std::vector<Factor> factors(bytes.size() / bytes_of(type));
  const std::byte* data = bytes.data();
  int64_t index = 0;
  for (Factor& factor : factors) {
    const double value = type == Type::F32 ? std::bit_cast<float>(static_cast<uint32_t>(
                                                 load_element(Type::U32, data, index).integer & kTf32Bits))
                                           : load_element(type, data, index).real();
    factor = factor_of(value, type == Type::F16 ? kSmallestHalfExponent : kSmallestExponent);
    ++index;
  }
  return factors;
}

float cut_to_float(double exact) {
  const auto nearest = static_cast<float>(exact);
  const bool went_outwards = exact > 0 ? nearest > exact : nearest < exact;
  return went_outwards && std::fabs(exact) < 0x1p128 ? std::nextafter(nearest, 0.0F) : nearest;
}

float dot(const Factor* a, const Factor* b, int depth, float old_sum) {
  const Factor* const end = a + depth;
  int largest = factor_of(old_sum, kSmallestExponent).exponent;
  for (const Factor *x = a, *y = b; x != end; ++x, ++y) {
    if (x->exponent + y->exponent > largest) largest = x->exponent + y->exponent;
  }
  if (largest < kOfZero / 2) return 0;
  if (largest > kOfNonFinite / 2) {
    double sum = old_sum;
    for (; a != end; ++a, ++b) sum += a->value * b->value;
    return static_cast<float>(sum);
  }
  const double scale = std::ldexp(1.0, kKeptBits - largest);
  auto sum = static_cast<int64_t>(old_sum * scale);
  for (; a != end; ++a, ++b) sum += static_cast<int64_t>(a->value * b->value * scale);
  return cut_to_float(static_cast<double>(sum) / scale);
}

/// Gives each sum what `change` makes of it, from where its row and its column start in the operands.
template <typename Sum, typename Change>
void change_sums(std::vector<std::byte>& sums, size_t a_elements, size_t b_elements, int depth,
                 Change change) {
  std::byte* cell = sums.data();
  for (size_t row = 0; row < a_elements; row += depth) {
    for (size_t column = 0; column < b_elements; column += depth, cell += sizeof(Sum)) {
      Sum sum = 0;
      std::memcpy(&sum, cell, sizeof sum);
      sum = change(row, column, sum);
      std::memcpy(cell, &sum, sizeof sum);
    }
  }
}

}  // namespace

void multiply_add(Type type, const std::vector<std::byte>& a, const std::vector<std::byte>& b,
                  std::vector<std::byte>& sums) {
  const int depth = kDepthBytes / bytes_of(type);
  if (type == Type::F64) {
    const auto element = [](const std::vector<std::byte>& operand, size_t index) {
      return load_element(Type::F64, operand.data(), static_cast<int64_t>(index)).real();
    };
    change_sums<double>(sums, a.size() / sizeof(double), b.size() / sizeof(double), depth,
                        [&](size_t row, size_t column, double sum) {
                          for (int k = 0; k < depth; ++k)
                            sum = std::fma(element(a, row + k), element(b, column + k), sum);
                          return sum;
                        });
    return;
  }
  const std::vector<Factor> rows = decode(type, a);
  const std::vector<Factor> columns = decode(type, b);
  change_sums<float>(sums, rows.size(), columns.size(), depth, [&](size_t row, size_t column, float sum) {
    return dot(&rows[row], &columns[column], depth, sum);
  });
}

}  // namespace tw::sim
