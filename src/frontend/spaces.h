// Domains as loops.
//
// A statement runs once for each point of its domains, projected onto its inames. Each loop takes its bounds
// from the projection onto itself and the loops around it, and what bounds cannot say is left as conditions:
//
//   {[i,j]: 0 <= j < i < n and (i + j) mod 2 = 0}        for i in 1..n
//                                                          for j in 0..i
//                                                            ... where (i + j) % 2 == 0
//
// Projection also yields conditions on sizes alone: the i and j of a matrix product exist only if 0 < l.
// These are dropped, so that an empty sum is written as 0, unless a subscript needs them to stay in bounds.
#pragma once

#include "frontend/kernel.h"

namespace tw::frontend {

struct Range {
  std::string iname;
  Expr begin;
  Expr end;
  bool depends_on_data = false;
};

/// Where a statement, or the term of a reduction, is evaluated.
struct Space {
  std::vector<Range> loops;
  std::vector<Expr> conditions;  // beyond those of the space around it
  std::vector<Expr> facts;       // the assumptions, all bounds and all conditions

  [[nodiscard]] std::optional<size_t> depth_of(const std::string& iname) const;
  [[nodiscard]] std::set<std::string> inames() const;
};
using SharedSpace = std::shared_ptr<const Space>;

class Spaces {
 public:
  explicit Spaces(const Kernel& kernel);

  [[nodiscard]] const SharedSpace& outermost() const { return outermost_; }
  SharedSpace enter(const SharedSpace& outer, const std::vector<std::string>& inames);

  /// The space's facts, and with them every constraint of its domains, as if no condition had been dropped.
  [[nodiscard]] std::vector<Expr> full_facts(const Space& space) const;

  /// Stops dropping the conditions on sizes that rule out `trouble`, in spaces that are entered from now on.
  /// False if there are no such conditions.
  bool rule_out(const std::vector<Expr>& trouble, const Space& space);

 private:
  /// Constraints that are linked by their inames. Projection takes one part at a time, so its cost does not
  /// grow with the domain.
  struct Part {
    std::set<std::string> inames;
    std::vector<Expr> constraints;
  };

  struct SplitDomain {
    std::vector<Part> parts;
    std::vector<Expr> preconditions;  // free of the domain's own inames
  };

  void split(const Domain& domain);
  [[nodiscard]] bool is_about_sizes(const Expr& condition) const;
  [[nodiscard]] std::set<size_t> domains_of(const Space& space) const;
  const std::vector<Expr>& projection(const std::string& iname, const std::set<std::string>& kept);
  const Range& range_of(const std::string& iname, const Space& outer);

  const Kernel& kernel_;
  std::vector<SplitDomain> domains_;
  std::map<std::string, size_t> part_numbers_;  // by iname
  SharedSpace outermost_;

  std::map<std::pair<const Part*, std::set<std::string>>, std::vector<Expr>> projections_;
  std::map<std::pair<std::string, std::set<std::string>>, Range> ranges_;
  std::map<std::pair<SharedSpace, std::vector<std::string>>, SharedSpace> spaces_;
};

/// begin <= iname and iname < end.
std::vector<Expr> bounds_of(const Range& range);

}  // namespace tw::frontend
