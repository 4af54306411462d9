// New statements for one place in the tree, written from closed forms (analysis/closed_form.h).
//
// They usually replace older ones, whose names they should inherit. So until `settle_names`, their ids and
// temporaries have provisional names, with a quote.
#pragma once

#include "analysis/closed_form.h"
#include "steps/edit.h"

namespace tw {

/// A loop that is still empty.
Loop loop_over(std::string name, Expr begin, Expr end);

class Draft {
 public:
  /// For the place just before the node at `depth` on the way to `next`.
  Draft(Program& program, Site next, size_t depth);

  /// A name for a new loop, which no other loop has.
  std::string loop_name(const std::string& wanted);

  /// A new local of `owner` with an axis for each of `axes`. Gives the cell that their variables select.
  Expr declare(Loop& owner, const std::string& wanted, Type type, const Nest& axes = {});
  /// Appends `cell = value`, or with a reducer an update, to `owner`, inside copies of `loops`. The result
  /// lasts until the next change to `owner`.
  Statement& add(Loop& owner, const std::string& id, const Nest& loops, const Expr& cell, const Expr& value,
                 Reducer reducer = Reducer::None);

  /// Appends to `owner` the statements that compute the reductions of `form`, each for all iterations of
  /// `tile`, and gives `form` with loads of their results. They read nothing that `form` does not where
  /// `conditions` hold, unless that is proved safe from `facts`, which hold throughout.
  Expr unfold(Loop& owner, const Nest& tile, const Expr& form, const std::vector<Expr>& conditions,
              const std::vector<Expr>& facts);

  /// Puts the body and the locals of `drafted` at the place, to run where `conditions` hold.
  void insert(Loop drafted, const std::vector<Expr>& conditions);
  /// Comes last, once the old statements are gone.
  void settle_names();

 private:
  std::string provisional(const std::string& wanted);
  [[nodiscard]] bool is_safe(const Expr& form, std::vector<Expr> facts) const;
  Expr unfold_reduction(Loop& owner, const Nest& tile, const Reduction& reduction,
                        std::vector<Expr> conditions, std::vector<Expr> facts);

  Program& program_;
  Site next_;
  size_t depth_;
  std::set<std::string> taken_;
  std::vector<std::string> provisional_;  // in the order in which they choose their names
};

}  // namespace tw
