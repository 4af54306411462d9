// What recipes want to know about a loop. Steps move loops about in memory, so one is kept by its
// Path and looked up again after each step.
#pragma once

#include "recipes/dimension.h"
#include "recipes/scheduler.h"
#include "steps/step.h"

namespace tw {

enum class Freedom : uint8_t {
  Independent,  // but for atomic updates
  Reduced,      // it would be independent, but for reductions over it whose terms may come in any order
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
    int settled = 0;  // those of the others that read one element throughout a long loop inside
  };
  /// Counts the accesses that move as the loop does.
  [[nodiscard]] Strides strides() const;
  /// Whether neighbouring iterations take the same way through the body.
  [[nodiscard]] bool runs_in_lockstep() const;

 private:
  [[nodiscard]] bool is_settled(const Site& site, const Expr& cell) const;

  const Scheduler& scheduler_;
  Path path_;
  Nest loops_;
};

/// Whether its terms may be taken in any order. A product of floats could overflow where the kernel's does
/// not.
bool may_regroup(const Statement& statement);

/// The loops among `body`, whose own depth is `depth`.
std::vector<Path> loops_in(const Body& body, size_t depth);

bool has_bounds_from(const Loop& loop, const Nest& loops);
double likely_cells(const Scheduler& scheduler, const std::string& array);

/// Runs `rewrite`, and abandons if that gives temporaries several times as many elements as the arguments
/// have.
void without_large_temporaries(Scheduler& scheduler, const std::function<void()>& rewrite);

/// Cuts a loop into levels of the given names and lengths, outermost first, and gives their names. One of a
/// single iteration is left out, and its name is empty.
std::vector<std::string> cut_into_levels(Scheduler& scheduler, const std::string& statement,
                                         const std::string& loop, const std::string& base,
                                         const std::vector<std::pair<std::string, int64_t>>& levels,
                                         bool keep_first = false, int64_t lead = 0);
/// Reorders the loops around a statement, unless they are in this order.
void nest_in_order(Scheduler& scheduler, const std::string& statement, const std::vector<std::string>& order);

/// The nearest powers of two, which are at least 1.
int64_t power_of_two_below(int64_t number);
int64_t power_of_two_above(int64_t number);

void append_unique(std::vector<std::string>& to, const std::vector<std::string>& more);

}  // namespace tw
