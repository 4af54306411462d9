#include "ir/value.h"

#include <gtest/gtest.h>

#include <cmath>
#include <limits>

namespace tw {
namespace {

constexpr int64_t kMin = std::numeric_limits<int64_t>::min();
constexpr int64_t kMax = std::numeric_limits<int64_t>::max();

int64_t apply(Op op, Type type, int64_t a, int64_t b) {
  return operation_of(binary(op, var("a", type), var("b", type)))({a}, {b}, {}).integer;
}

double apply_real(Op op, Type type, double a, double b) {
  const Operation operation = operation_of(binary(op, var("a", type), var("b", type)));
  return operation(Value::from_real(a), Value::from_real(b), {}).real();
}

uint16_t encode(double number, Type type) {
  uint16_t bits = 0;
  store_element(type, &bits, 0, from_double(number, type));
  return bits;
}

double decode(int pattern, Type type) {
  const auto bits = static_cast<uint16_t>(pattern);
  return load_element(type, &bits).real();
}

TEST(Value, IntegersWrap) {
  EXPECT_EQ(apply(Op::Add, Type::I8, 127, 1), -128);
  EXPECT_EQ(apply(Op::Sub, Type::U8, 0, 1), 255);
  EXPECT_EQ(apply(Op::Mul, Type::U16, 65535, 65535), 1);
  EXPECT_EQ(apply(Op::Add, Type::I64, kMax, 1), kMin);
}

TEST(Value, DivisionRoundsDownAndIsDefinedEverywhere) {
  EXPECT_EQ(apply(Op::FloorDiv, Type::I32, -7, 2), -4);
  EXPECT_EQ(apply(Op::Mod, Type::I32, -7, 2), 1);
  EXPECT_EQ(apply(Op::Mod, Type::I32, 7, -2), -1);
  EXPECT_EQ(apply(Op::FloorDiv, Type::I32, 7, 0), 0);
  EXPECT_EQ(apply(Op::Mod, Type::U8, 7, 0), 0);
  EXPECT_EQ(apply(Op::FloorDiv, Type::I64, kMin, -1), kMin);
  EXPECT_EQ(apply(Op::Mod, Type::I64, kMin, -1), 0);
  EXPECT_EQ(apply(Op::Mod, Type::I64, kMin, 3), 1);
}

TEST(Value, LargeUnsignedNumbersAreNotNegative) {
  EXPECT_EQ(apply(Op::Less, Type::U64, 1, -1), 1);
  EXPECT_EQ(apply(Op::FloorDiv, Type::U64, -1, 2), kMax);
  EXPECT_EQ(apply(Op::ShiftRight, Type::U64, -1, 1), kMax);
  EXPECT_EQ(to_double({-1}, Type::U64), 0x1p64);
}

TEST(Value, LongShiftsLoseEveryBit) {
  EXPECT_EQ(apply(Op::ShiftLeft, Type::I32, 1, 32), 0);
  EXPECT_EQ(apply(Op::ShiftLeft, Type::I64, 1, -1), 0);
  EXPECT_EQ(apply(Op::ShiftRight, Type::I32, -8, 100), -1);
  EXPECT_EQ(apply(Op::ShiftRight, Type::U32, 8, 100), 0);
}

TEST(Value, IntegerPowersTruncate) {
  const Operation power = operation_of(call(Function::Pow, {var("a", Type::I32), var("b", Type::I32)}));
  EXPECT_EQ(power({-3}, {3}, {}).integer, -27);
  EXPECT_EQ(power({0}, {0}, {}).integer, 1);
  EXPECT_EQ(power({2}, {-1}, {}).integer, 0);
  EXPECT_EQ(power({-1}, {-3}, {}).integer, -1);
}

TEST(Value, FloatsRoundInTheirOwnType) {
  EXPECT_EQ(apply_real(Op::Add, Type::F32, 0x1p24, 1), 0x1p24);
  EXPECT_EQ(apply_real(Op::Add, Type::F64, 0x1p24, 1), 0x1p24 + 1);
  EXPECT_EQ(apply_real(Op::Max, Type::F32, NAN, 2), 2);
}

TEST(Value, EveryFloatConvertsToAnInteger) {
  EXPECT_EQ(from_double(-2.9, Type::I32).integer, -2);
  EXPECT_EQ(from_double(NAN, Type::I32).integer, 0);
  EXPECT_EQ(from_double(1e30, Type::I64).integer, kMax);
  EXPECT_EQ(from_double(-1e30, Type::I64).integer, kMin);
  EXPECT_EQ(from_double(0x1p63, Type::U64).integer, kMin);
  EXPECT_EQ(from_double(0.5, Type::Bool).integer, 1);
}

TEST(Value, ShortFloatsHaveTheStandardEncodings) {
  EXPECT_EQ(encode(1, Type::F16), 0x3c00);
  EXPECT_EQ(encode(-0.0, Type::F16), 0x8000);
  EXPECT_EQ(encode(0x1p-24, Type::F16), 1);
  EXPECT_EQ(encode(65519, Type::F16), 0x7bff);
  EXPECT_EQ(encode(65520, Type::F16), 0x7c00);
  EXPECT_EQ(encode(-2, Type::BF16), 0xc000);
  EXPECT_EQ(encode(1e300, Type::BF16), 0x7f80);
  EXPECT_TRUE(std::isnan(decode(encode(NAN, Type::BF16), Type::BF16)));
}

TEST(Value, ShortFloatsRoundToNearestEven) {
  for (const Type type : {Type::F16, Type::BF16}) {
    for (int bits = 0; std::isfinite(decode(bits + 1, type)); ++bits) {
      const double middle = (decode(bits, type) + decode(bits + 1, type)) / 2;
      ASSERT_EQ(encode(std::nextafter(middle, 0.0), type), bits);
      ASSERT_EQ(encode(middle, type), bits + bits % 2);
      ASSERT_EQ(encode(std::nextafter(middle, 1e300), type), bits + 1);
    }
  }
}

TEST(Value, LargeIntegersRoundOnce) {
  const int64_t big = int64_t{1} << 60;
  EXPECT_EQ(convert({big + (big >> 24) + 1}, Type::I64, Type::F32).real(), 0x1p60 + 0x1p37);
  EXPECT_EQ(convert({-(big + (big >> 8) + 1)}, Type::I64, Type::BF16).real(), -(0x1p60 + 0x1p53));
}

TEST(Value, AnyByteButZeroIsTrue) {
  const uint8_t byte = 2;
  EXPECT_EQ(load_element(Type::Bool, &byte).integer, 1);
}

}  // namespace
}  // namespace tw
