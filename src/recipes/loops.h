// What the plain recipe wants to know about a loop. Steps move loops about in memory, so one is kept by its
// Path and looked up again after each step.
#pragma once

#include "recipes/scheduler.h"
#include "steps/step.h"

namespace tw {

enum class Freedom : uint8_t {
  Independent,
  Reduced,  // it would be independent, but for reductions over it whose terms may come in any order
  Ordered,
};

/// Lasts until the next step.
class LoopView {
 public:
  LoopView(const Scheduler& scheduler, Path path);

  [[nodiscard]] const Path& path() const { return path_; }
  [[nodiscard]] const Loop& loop() const { return *loops_.back(); }
  [[nodiscard]] Nest outer() const { return slice(loops_, 0, path_.depth); }
  [[nodiscard]] std::vector<Site> sites() const { return sites_in(loop().body, loops_); }
  /// The loops directly inside.
  [[nodiscard]] std::vector<Path> children() const;
  /// As a step has to name it.
  [[nodiscard]] std::string reference() const;

  [[nodiscard]] int64_t extent() const;
  /// The likely number of statement instances in one iteration, and in all.
  [[nodiscard]] double work_of_iteration() const;
  [[nodiscard]] double work() const { return work_of_iteration() * static_cast<double>(extent()); }

  [[nodiscard]] Freedom freedom() const;
  /// A conflict between two iterations that partial results would not remove.
  [[nodiscard]] std::optional<Conflict> obstacle() const;
  /// The statements that reduce over it.
  [[nodiscard]] std::vector<std::string> reductions() const;

  struct Strides {
    int unit = 0;
    int other = 0;
  };
  /// Counts the accesses that move as the loop does.
  [[nodiscard]] Strides strides() const;

 private:
  const Scheduler& scheduler_;
  Path path_;
  Nest loops_;
};

/// Whether its terms may be taken in any order. A product of floats could overflow where the kernel's does
/// not.
bool may_regroup(const Statement& statement);

/// The loops among `body`, whose own depth is `depth`.
std::vector<Path> loops_in(const Body& body, size_t depth);

}  // namespace tw
