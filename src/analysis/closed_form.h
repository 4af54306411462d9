// Values with the definitions of their temporaries written out, so that two spellings can be compared.
//
//   for j:  x = sum(d, q[d]*k[j,d]);  s[j] = x/8          s[r] is sum(d', q[d']*k[r,d'])/8
//
// A closed form is an Expr in which a reduction may stand for a Load. It says what could be computed at one
// place in the tree, ahead of the statements that do it now. It never goes into the tree as it is.
#pragma once

#include "ir/tree.h"

namespace tw {

/// A reduction inside a closed form. Its variables have a quote in their names.
struct Reduction {
  struct Range {
    Expr variable;
    Expr begin;
    Expr end;
  };

  std::string statement;  // that it came from
  Reducer reducer = Reducer::Sum;
  Expr term;
  Expr condition;
  std::vector<Range> ranges;

  [[nodiscard]] Expr expr() const;
};

std::optional<Reduction> as_reduction(const Expr& form);
bool has_reduction(const Expr& form);

/// "j" for "j'2".
std::string without_quote(const std::string& name);

/// With the names of reductions and their variables made uniform: equal results have equal values.
Expr anonymous(const Expr& form);

/// Closed forms for the place just before the node at `depth` on the way to `next`. The statements asked
/// about lie in the same body as that node.
class ClosedForms {
 public:
  ClosedForms(const Program& program, const Site& next, size_t depth);

  /// What a reduction gives, over the loops around it that it does not reduce. A temporary that is ready at
  /// the place stays a Load, unless it is indexed by the variables of this reduction or of a maximum.
  Reduction of_reduction(const Site& site);
  Expr of(const Site& site, const Expr& expr) { return expand(site, expr, {}); }

  /// An array that the forms made since the last call read, but that is not ready at the place.
  std::optional<std::string> take_unready();

  /// The statements from the place on, to the end of its body.
  [[nodiscard]] std::vector<Site> later_sites() const;

 private:
  Expr expand(const Site& site, const Expr& expr, const Substitution& loops);
  Expr expand_load(const Site& site, const Expr& cell, const Substitution& loops);
  Reduction expand_reduction(const Site& site, Substitution loops, bool is_key);
  [[nodiscard]] std::optional<Substitution> writing_iteration(const Site& writer, const Site& reader,
                                                              const Expr& cell, Substitution loops) const;

  const Program& program_;
  size_t depth_;
  std::vector<Site> sites_;
  std::map<const Statement*, size_t> child_of_;
  size_t place_ = 0;
  std::set<std::string> keys_;
  std::optional<std::string> unready_;
  int expansions_ = 0;
};

}  // namespace tw
