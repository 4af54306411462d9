#include "measure/suspects.h"

#include <algorithm>
#include <cmath>
#include <future>

#include "measure/inputs.h"

namespace tw {
namespace {

constexpr int64_t kDisputes = 16;
constexpr int64_t kElementsWorthAThread = 1 << 18;

/// The value of each bit pattern.
std::vector<float> values_of(Type half) {
  std::vector<float> values(1 << 16);
  for (size_t pattern = 0; pattern < values.size(); ++pattern) {
    const auto bits = static_cast<uint16_t>(pattern);
    values[pattern] = static_cast<float>(load_element(half, &bits).real());
  }
  return values;
}

/// Calls `action` with a function that reads an element of a float type, far quicker than `load_element`.
template <typename Action>
auto with_reader(Type type, const Action& action) {
  if (type == Type::F64)
    return action([](const void* data, int64_t i) { return static_cast<const double*>(data)[i]; });
  if (type == Type::F32)
    return action([](const void* data, int64_t i) { return static_cast<const float*>(data)[i]; });
  const std::vector<float> values = values_of(type);
  return action([table = values.data()](const void* data, int64_t i) {
    return table[static_cast<const uint16_t*>(data)[i]];
  });
}

template <typename Reader>
int64_t most_disputed(Reader read, const void* data, const void* other, int64_t first, int64_t end) {
  int64_t found = first;
  double largest = -1;
  for (int64_t i = first; i < end; ++i) {
    const double difference = std::abs(read(data, i) - read(other, i));
    if (difference <= largest) continue;
    if (std::isnan(difference)) return i;
    largest = difference;
    found = i;
  }
  return found;
}

}  // namespace

bool is_poison(Type type, const void* data, int64_t index) {
  const uint8_t* const element = static_cast<const uint8_t*>(data) + index * bytes_of(type);
  return std::count(element, element + bytes_of(type), poison_of(type)) == bytes_of(type);
}

void for_each_poisoned_or_infinite(const ResolvedArray& array, const void* data,
                                   const std::function<bool(int64_t, bool)>& visitor) {
  const int64_t elements = array.elements();
  const auto scan = [&](auto is_suspect) {
    for (int64_t i = 0; i < elements; ++i) {
      if (is_suspect(i) && !visitor(i, is_poison(array.type, data, i))) return;
    }
  };
  if (!is_float(array.type)) return scan([&](int64_t i) { return is_poison(array.type, data, i); });
  with_reader(array.type, [&](auto read) { scan([=](int64_t i) { return !std::isfinite(read(data, i)); }); });
}

std::vector<int64_t> disputed_elements(const ResolvedArray& array, const void* data, const void* other) {
  const int64_t elements = array.elements();
  const int64_t stretch = elements / kDisputes + 1;
  const std::launch policy = stretch >= kElementsWorthAThread ? std::launch::async : std::launch::deferred;
  return with_reader(array.type, [&](auto read) {
    std::vector<std::future<int64_t>> searches;
    for (int64_t first = 0; first < elements; first += stretch) {
      searches.push_back(std::async(policy, [=] {
        return most_disputed(read, data, other, first, std::min(first + stretch, elements));
      }));
    }
    std::vector<int64_t> disputed(searches.size());
    std::ranges::transform(searches, disputed.begin(), &std::future<int64_t>::get);
    return disputed;
  });
}

}  // namespace tw
