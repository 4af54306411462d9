// A variant with all its sizes known, lowered and counted by the simulator. The statistics and the access
// patterns are both read off it:
//
//   const Subject subject(kernel, variant, binding.arguments);
//   to_json(statistics_of(subject, peaks));
//   to_json(access_patterns_of(subject));
#pragma once

#include "analysis/counts.h"
#include "session/host_array.h"
#include "session/variant.h"
#include "sim/census/census.h"

namespace tw::insight {

/// On a CPU, a buffer's level is the smallest that could hold all of it, and Global is what lies beyond L2.
enum class Level : uint8_t { Global, L2, L1, Shared, Registers };

class Subject {
 public:
  /// `kernel` is unscheduled, with every size fixed. Of `arguments`, which have to outlive this, only scalars
  /// and integer arrays matter, since they can steer the code. Null arrays are made up as `bench` would.
  /// Throws an Error if the variant does not fit its target.
  Subject(Program kernel, const Variant& variant, const Arguments& arguments);
  Subject(const Subject&) = delete;
  Subject& operator=(const Subject&) = delete;

  [[nodiscard]] const Program& kernel() const { return kernel_; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] const Module& module() const { return module_; }
  [[nodiscard]] const census::Census& census() const { return census_; }

  [[nodiscard]] int64_t bytes_in(const std::string& buffer) const;
  [[nodiscard]] Level level_of(const std::string& buffer) const;
  /// Over all threads. Reads that a compiler merges count once.
  [[nodiscard]] Count runs_of(const census::Access& access) const;
  [[nodiscard]] Count bytes_moved_by(const census::Access& access) const;

 private:
  const void* elements_of(const std::string& array, const Arguments& arguments);

  Program kernel_;
  Target target_;
  Module module_;
  std::map<std::string, HostArray> made_up_;
  census::Census census_;
};

inline void operator+=(Count& total, const Count& more) {
  total = {total.value + more.value, total.is_exact && more.is_exact};
}

}  // namespace tw::insight
