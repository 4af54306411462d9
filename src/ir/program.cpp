#include "ir/program.h"

#include <array>
#include <limits>

#include "ir/tree.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

Expr extreme_of(Type type, bool highest) {
  if (is_float(type)) return real((highest ? 1 : -1) * std::numeric_limits<double>::infinity(), type);
  if (type == Type::Bool) return boolean(highest);
  const uint64_t all_ones = ~uint64_t{0} >> (64 - 8 * bytes_of(type));
  if (is_unsigned(type)) return integer(highest ? static_cast<int64_t>(all_ones) : 0, type);
  const auto largest = static_cast<int64_t>(all_ones >> 1);
  return integer(highest ? largest : -largest - 1, type);
}

}  // namespace

std::string_view name_of(Reducer reducer) {
  constexpr std::array<std::string_view, 7> kNames{"", "sum", "product", "max", "min", "any", "all"};
  return kNames.at(static_cast<size_t>(reducer));
}

Expr identity_of(Reducer reducer, Type type) {
  if (reducer == Reducer::Max || reducer == Reducer::Min) return extreme_of(type, reducer == Reducer::Min);
  return constant(reducer == Reducer::Product || reducer == Reducer::All ? 1 : 0, type);
}

Expr combine(Reducer reducer, const Expr& a, const Expr& b) {
  constexpr std::array<Op, 6> kOperators{Op::Add, Op::Mul, Op::Max, Op::Min, Op::Or, Op::And};
  return reducer == Reducer::None ? b : binary(kOperators.at(static_cast<size_t>(reducer) - 1), a, b);
}

const ArrayArgument* Program::argument(const std::string& array) const {
  const auto found = std::ranges::find(signature.arrays, array, &ArrayArgument::name);
  return found == signature.arrays.end() ? nullptr : &*found;
}

Type Program::type_of(const std::string& array) const {
  const ArrayArgument* found = argument(array);
  return found != nullptr ? found->type : temporaries.at(array).type;
}

const std::vector<Expr>& Program::shape_of(const std::string& array) const {
  const ArrayArgument* found = argument(array);
  return found != nullptr ? found->shape : temporaries.at(array).shape;
}

Program specialize(Program program, const std::map<std::string, int64_t>& sizes) {
  Signature& signature = program.signature;
  Substitution values;
  for (const auto& [name, value] : sizes) {
    const auto size = std::ranges::find(signature.sizes, name, &Size::name);
    if (size == signature.sizes.end()) {
      std::vector<std::string> known;
      for (const Size& other : signature.sizes) known.push_back(other.name);
      fail("kernel {} has no size `{}`.{}", signature.name, name, did_you_mean(name, known));
    }
    if (value > kLargestSize || value < -kLargestSize) {
      fail("size {} = {} is out of range: sizes go up to {}", name, value, kLargestSize);
    }
    if (size->fixed.value_or(value) != value) fail("size {} is already fixed at {}", name, *size->fixed);
    size->fixed = value;
    values[name] = integer(value);
  }
  const auto fix = [&](std::vector<Expr>& exprs) {
    for (Expr& expr : exprs) expr = simplify(substitute(expr, values));
  };
  for (const Expr& assumption : signature.assumptions) {
    if (!is_integer(simplify(substitute(assumption, values)), 0)) continue;
    std::vector<std::string> given;
    for (const auto& [name, value] : sizes) {
      if (mentions(assumption, name)) given.push_back(fmt::format("{} = {}", name, value));
    }
    fail("the kernel assumes {}, but {}", to_string(assumption), listing(given, "and"));
  }
  fix(signature.assumptions);
  signature.assumptions = tidy_conditions(signature.assumptions);
  for (ArrayArgument& array : signature.arrays) {
    fix(array.shape);
    if (!array.view) continue;
    fix(array.view->shape);
    fix(array.view->strides);
  }
  for (auto& [name, temporary] : program.temporaries) fix(temporary.shape);
  substitute(program.body, values);
  for_each_statement(program.body, [](Statement& statement) {
    statement.conditions = tidy_conditions(statement.conditions);
    statement.term_conditions = tidy_conditions(statement.term_conditions);
  });
  return program;
}

}  // namespace tw
