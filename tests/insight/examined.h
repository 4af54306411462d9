#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "common/source_tree.h"
#include "common/trial.h"
#include "insight/json.h"

namespace tw::insight {

inline const std::string kProduct =
    "domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}\nc[i,j] = sum(k, a[i,k]*b[k,j])\n";
inline const std::string kHalfProduct = "arg a, b, c: bf16\n" + kProduct;
inline const std::string kTranspose = "domain {[i,j]: 0<=i<m and 0<=j<n}\ny[i,j] = x[j,i]\n";
inline const std::string kRecipe = "recipe";

inline std::string example(const std::string& name) {
  return read_file(source_tree() / "examples" / (name + ".tw"));
}

inline Sizes cube(int64_t length) {
  return {{"m", length}, {"n", length}, {"l", length}};
}

inline Variant variant_of(const Program& kernel, const std::string& target, const std::string& schedule) {
  using Kind = ScheduleChoice::Kind;
  return make_variant(kernel, parse_target(target),
                      schedule == kRecipe ? ScheduleChoice{Kind::Recipe}
                                          : ScheduleChoice{Kind::Written, Source("k.sched", schedule)});
}

struct Examined {
  Program kernel;
  Subject subject;

  Examined(const std::string& text, const Sizes& sizes, const std::string& target,
           const std::string& schedule, const Arguments& arguments = {})
      : kernel(specialize(kernel_from(text), sizes)),
        subject(kernel, variant_of(kernel, target, schedule), arguments) {}

  /// The most frequent of that kind.
  [[nodiscard]] AccessPattern pattern(bool is_write, const std::string& name) const {
    std::vector<AccessPattern> found = access_patterns_of(subject);
    std::erase_if(
        found, [&](const AccessPattern& other) { return other.is_write != is_write || other.name != name; });
    if (found.empty()) fail("no such access of {} in\n{}", name, to_string(subject.module()));
    return std::ranges::max(found, {}, [](const AccessPattern& other) { return other.count.value; });
  }
  [[nodiscard]] AccessPattern read(const std::string& name) const { return pattern(false, name); }
  [[nodiscard]] AccessPattern write(const std::string& name) const { return pattern(true, name); }
};

}  // namespace tw::insight
