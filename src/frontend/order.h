// Statement ids, and which instructions run before which.
//
// The order of the text means nothing. An instruction runs after those that its `dep` lists, after the
// writers of its loops' bounds and, unless `dep` starts with `*`, after the only writer of a variable that it
// reads.
#pragma once

#include "frontend/graph.h"
#include "frontend/kernel.h"

namespace tw::frontend {

/// All by the instructions' numbers.
class Order {
 public:
  /// Refuses a cycle.
  explicit Order(const Kernel& kernel);

  [[nodiscard]] const std::string& id(size_t instruction) const { return ids_[instruction]; }
  [[nodiscard]] const std::vector<size_t>& dependencies(size_t instruction) const {
    return dependencies_[instruction];
  }
  /// As the text has them, except that each comes after its dependencies.
  [[nodiscard]] const std::vector<size_t>& sequence() const { return sequence_; }
  /// Whether a path of dependencies, perhaps an empty one, leads from `later` to `earlier`.
  [[nodiscard]] bool runs_after(size_t later, size_t earlier) const;
  /// Whether `nosync` says that their order does not matter.
  [[nodiscard]] bool may_race(size_t a, size_t b) const;

 private:
  void assign_ids(const Kernel& kernel);
  [[nodiscard]] std::vector<size_t> matching(const Kernel& kernel, const Word& glob) const;
  void find_dependencies(const Kernel& kernel);
  void find_ancestors();

  std::vector<std::string> ids_;
  std::map<std::string, size_t> named_;  // the ids that the text gives, which alone can be depended on
  Graph dependencies_;
  std::vector<size_t> sequence_;
  std::vector<std::vector<uint64_t>> ancestors_;  // a bit for each instruction
  std::set<std::pair<size_t, size_t>> may_race_;
};

}  // namespace tw::frontend
