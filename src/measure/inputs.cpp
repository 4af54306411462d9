#include "measure/inputs.h"

#include <cmath>

#include "ir/tree.h"
#include "ir/value.h"
#include "support/algorithm.h"

namespace tw {
namespace {

constexpr int64_t kLargestPlainInteger = 100;
constexpr int64_t kReadyHalves = 1 << 14;

/// Uniform in [0, 1), by SplitMix64: several times quicker than <random>'s good engines.
class Fractions {
 public:
  explicit Fractions(uint64_t seed) : state_(seed) {}

  double next() {
    uint64_t bits = state_ += 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return static_cast<double>(static_cast<int64_t>((bits ^ (bits >> 31)) >> 11)) * 0x1p-53;
  }

 private:
  uint64_t state_;
};

void fill_floats(HostArray& array, double low, Fractions fractions) {
  const int64_t elements = array.elements();
  if (array.type() == Type::F32) {  // the common case, and often a large one
    auto* const floats = reinterpret_cast<float*>(array.data());
    for (int64_t i = 0; i < elements; ++i) floats[i] = static_cast<float>(low + (1 - low) * fractions.next());
    return;
  }
  if (is_half(array.type())) {  // picking one of many ready values is far quicker than rounding
    std::vector<uint16_t> choices(kReadyHalves);
    for (int64_t i = 0; i < kReadyHalves; ++i) {
      const double value = low + (1 - low) * (static_cast<double>(i) + 0.5) / kReadyHalves;
      store_element(array.type(), choices.data(), i, from_double(value, array.type()));
    }
    auto* const halves = reinterpret_cast<uint16_t*>(array.data());
    for (int64_t i = 0; i < elements; ++i)
      halves[i] = choices[static_cast<int64_t>(kReadyHalves * fractions.next())];
    return;
  }
  for (int64_t i = 0; i < elements; ++i) {
    store_element(array.type(), array.data(), i,
                  from_double(low + (1 - low) * fractions.next(), array.type()));
  }
}

/// How the values of an integer array are used.
struct Role {
  std::optional<int64_t> largest;  // that keeps every subscript within its axis
  bool bounds_a_loop = false;
};

/// In x[column[k]], k has to fit `column`, and has nothing to do with the length of x.
bool mentions_outside_loads(const Expr& subscript, const std::string& loop) {
  if (subscript->op == Op::Var) return subscript->name == loop;
  const auto mentions_it = [&](const Expr& operand) { return mentions_outside_loads(operand, loop); };
  return subscript->op != Op::Load && std::ranges::any_of(subscript->operands, mentions_it);
}

Role role_of(const Program& program, const std::string& name) {
  const std::vector<Site> sites = sites_in(program.body);
  std::set<std::string> carriers{name};  // the array, and the integer arrays computed from it
  const std::function<bool(const Expr&)> carries = [&](const Expr& expr) {
    if (expr->op == Op::Load) return carriers.contains(expr->name);
    return is_integer(expr->type) && std::ranges::any_of(expr->operands, carries);
  };
  for (size_t known = 0; known < carriers.size();) {
    known = carriers.size();
    for (const Site& site : sites) {
      if (carries(site.statement->value)) carriers.insert(site.statement->array);
    }
  }

  Role role;
  const auto limit_to = [&](int64_t largest) {
    role.largest = std::min(role.largest.value_or(largest), largest);
  };
  for (const Site& site : sites) {
    std::vector<std::string> bounded;
    for (const Loop* loop : site.loops) {
      if (carries(loop->begin) || carries(loop->end)) bounded.push_back(loop->name);
    }
    role.bounds_a_loop = role.bounds_a_loop || !bounded.empty();
    for (const Expr& access : cells_of(site)) {
      for (size_t axis = 0; axis < access->operands.size(); ++axis) {
        const int64_t length = evaluate(program.shape_of(access->name)[axis], {});
        const auto is_used = [&](const std::string& loop) {
          return mentions_outside_loads(access[axis], loop);
        };
        if (carries(access[axis])) limit_to(length - 1);
        if (std::ranges::any_of(bounded, is_used)) limit_to(length);
      }
    }
  }
  return role;
}

void fill_integers(HostArray& array, const Role& role, const DataStyle& style, Fractions fractions) {
  const Type type = array.type();
  const bool is_plain = !role.largest && !role.bounds_a_loop;
  const double low = is_plain && !is_unsigned(type) && !style.is_positive ? -kLargestPlainInteger : 0;
  const double fitting = std::ldexp(1, 8 * bytes_of(type) - (is_unsigned(type) ? 0 : 1)) - 1;
  const auto wanted = static_cast<double>(role.largest.value_or(kLargestPlainInteger));
  const double high = std::floor(std::clamp(wanted * style.reach, 0.0, fitting));

  std::vector<int64_t> values(array.elements());
  for (int64_t& value : values) value = std::llround(std::floor(low + (high + 1 - low) * fractions.next()));
  if (role.bounds_a_loop && !values.empty()) {
    std::ranges::sort(values);
    values.front() = 0;
    values.back() = std::llround(high);
  }
  for (int64_t i = 0; i < array.elements(); ++i) store_element(type, array.data(), i, Value{values[i]});
}

}  // namespace

void fill_input(const Program& program, const std::string& name, const DataStyle& style, HostArray& array) {
  Fractions fractions(program.argument(name) - program.signature.arrays.data() + 1 +
                      style.edition * program.signature.arrays.size());
  if (is_float(array.type())) {
    fill_floats(array, style.is_positive ? 1.0 / 16 : -1, fractions);
  } else if (array.type() == Type::Bool) {
    std::generate_n(array.data(), array.bytes(),
                    [&] { return static_cast<std::byte>(fractions.next() < 0.5); });
  } else {
    fill_integers(array, role_of(program, name), style, fractions);
  }
}

void fill_random(HostArray& array, uint64_t seed) {
  fill_floats(array, -1, Fractions(seed));
}

}  // namespace tw
