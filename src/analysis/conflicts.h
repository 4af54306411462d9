// Can two statement instances touch one cell, one of them writing?
//
// Every legality check is this question, asked locally: the outermost loops are held equal, and a relation
// says which pairs of instances the step would put in a new order. `parallel j` inside i, for one, holds i
// equal and asks about j < j'. No dependence graph is built, so a check costs a few small isl problems.
#pragma once

#include "analysis/solver.h"
#include "ir/tree.h"

namespace tw {

struct Access {
  enum class Kind : uint8_t { Read, Write, Update };

  Site site;
  Expr cell;  // a Load
  Kind kind = Kind::Read;
  std::vector<Expr> domain;  // holds in every iteration that makes the access
  bool is_bound = false;     // made by a bound of one of the loops, and not by the statement
};

/// The loop bounds and all conditions of a statement.
std::vector<Expr> domain_of(const Site& site);
std::vector<Access> accesses_of(const Site& site);
std::vector<Access> accesses_to(const std::string& array, const std::vector<Site>& sites);

/// The variable of `loop` in the second instance of a pair.
Expr second(const std::string& loop);

/// Says which pairs of instances matter, in terms of var(loop) and second(loop).
using Relation = std::function<Expr(const Site& first, const Site& second)>;

struct Question {
  size_t equal_loops = 0;  // how many outer loops have one value in both instances
  Relation relation;       // if empty, every pair matters
  /// True where only the order changes: updates by one reducer may then pass each other.
  bool updates_commute = false;
  /// If present, only the pairs of accesses that it accepts.
  std::function<bool(const Access& first, const Access& second)> filter;
};

struct Conflict {
  Access first;
  Access second;
  std::vector<Expr> conditions;  // satisfiable; their solutions are the conflicting pairs

  /// "iterations k=0 and k=1 both update c[0,0] in statement mm". Each instance is named by `loops`, or if
  /// there are none, by all the loops that may differ.
  [[nodiscard]] std::string describe(const std::vector<std::string>& loops = {}) const;
  /// Whether both accesses are updates by one reducer.
  [[nodiscard]] bool commutes() const;
};

std::optional<Conflict> find_conflict(const Program& program, const std::vector<Site>& firsts,
                                      const std::vector<Site>& seconds, const Question& question);

/// A conflict between two iterations of `loop`, on any array or only on the one given.
std::optional<Conflict> carried_conflict(const Program& program, const Loop& loop, const Nest& outer,
                                         const std::string& array = "");

/// Add, Min or Max, if the statement is an update that a machine can make in one indivisible step.
std::optional<Op> atomic_form(const Statement& statement);
/// Whether both accesses are atomic updates by one reducer, which threads may make at the same time.
bool are_atomic_together(const Access& a, const Access& b);
/// Whether the threads of a block can share a reduction's terms and merge their results: from its outermost
/// reduced loop inward there is one element, which nothing else uses.
bool can_merge_threads(const Site& site);

/// A `carried_conflict` that would be a race if the iterations had this mapping, or if they were lanes.
std::optional<Conflict> find_race(const Program& program, const Loop& loop, const Nest& outer,
                                  Mapping mapping);

/// The relation "the first instance runs before the second", given `equal_loops`. `sites` are in program
/// order.
Relation runs_before(const std::vector<Site>& sites, size_t equal_loops);

/// The relation "the instances differ in one of `loops`".
Relation differ_in(const std::vector<std::string>& loops);

/// How many of the loops around an access are at or outside the one that owns `array`.
size_t scope_depth(const std::string& array, const Nest& loops);

}  // namespace tw
