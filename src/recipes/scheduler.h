// What a recipe writes with: each step is applied as it is written, so the recipe sees the tree as it stands.
#pragma once

#include "ir/tree.h"
#include "recipes/plan.h"
#include "support/error.h"

namespace tw {

class Scheduler {
 public:
  /// Whether something has the name, in the rest of a kernel of which the program is only a section.
  using NamesOutside = std::function<bool(const std::string&)>;

  Scheduler(const Program& program, const Target& target, const SizeHints& hints, const Knobs& overrides,
            NamesOutside is_used_outside = nullptr);

  [[nodiscard]] const Program& program() const { return plan_.program; }
  [[nodiscard]] const Target& target() const { return target_; }
  [[nodiscard]] Site site(const std::string& statement) const;

  /// Applies a step. A refusal abandons the enclosing `attempt`.
  template <typename... Args>
  void add(fmt::format_string<Args...> format, Args&&... args) {
    apply(fmt::format(format, std::forward<Args>(args)...));
  }
  /// Applies a step if it is legal.
  template <typename... Args>
  bool try_add(fmt::format_string<Args...> format, Args&&... args) {
    return !attempt([&] { add(format, std::forward<Args>(args)...); });
  }
  /// Runs `recipe`, or if that is abandoned, undoes all that it did and gives the reason.
  std::optional<std::string> attempt(const std::function<void()>& recipe);
  [[noreturn]] static void abandon(std::string reason);

  /// Abandons if the nest around a statement, though legal, cannot be lowered for the target.
  void require_lowerable(const std::string& statement) const;

  /// A comment for the next step.
  void explain(std::string comment) { comment_ = std::move(comment); }
  void note(std::string text) { plan_.notes.push_back(std::move(text)); }

  /// Says that the sizes on which the length of the loops with this name depends had better be fixed.
  void wish_known(const std::string& loop);
  /// The same for the sizes in an expression.
  void wish_known(const Expr& length) { plan_.sizes_to_fix.merge(variables_in(length)); }

  /// The user's value for a knob, if there is one. Throws an Error if it is below `least`, or absurd.
  [[nodiscard]] std::optional<int64_t> given(const std::string& name, int64_t least = 1) const;
  [[nodiscard]] bool has_given_knobs() const { return !overrides_.empty(); }
  /// How often a recipe has taken a value of the user's, abandoned or not.
  [[nodiscard]] int given_knobs_taken() const { return given_knobs_taken_; }
  /// The user's value, else `chosen`; either way it is recorded in the plan.
  int64_t knob(const std::string& name, int64_t chosen, int64_t least = 1);

  /// How a step has to name the loop around a statement: `i`, or `mm.i` if other loops have that name.
  [[nodiscard]] std::string reference(const std::string& statement, const std::string& loop) const;
  [[nodiscard]] std::string references(const std::string& statement,
                                       const std::vector<std::string>& loops) const;
  /// A name that no loop, array or statement has.
  [[nodiscard]] std::string unused_name(const std::string& wanted) const;
  /// Splits a loop, and gives the new names: `names` or the usual ones, changed if need be so that they are
  /// unique.
  std::vector<std::string> split(const std::string& statement, const std::string& loop,
                                 const std::vector<int64_t>& sizes,
                                 const std::vector<std::string>& names = {}, int64_t lead = 0);

  /// The value of an expression over sizes, with the hints or defaults for those that are symbolic.
  [[nodiscard]] std::optional<int64_t> likely(const Expr& expr) const;
  /// The likely number of iterations of a loop: exact if it is known, else from the hints or a default.
  [[nodiscard]] int64_t likely_extent(const Site& site, const std::string& loop) const;
  [[nodiscard]] static bool is_extent_known(const Site& site, const std::string& loop);

  Plan finish() && { return std::move(plan_); }

 private:
  void apply(const std::string& text);

  Plan plan_;
  const Target& target_;
  const Knobs& overrides_;
  NamesOutside is_used_outside_;
  Substitution likely_sizes_;
  std::string comment_;
  int given_knobs_taken_ = 0;
};

}  // namespace tw
