// Walking and editing loop trees.
#pragma once

#include "ir/program.h"
#include "ir/simplify.h"

namespace tw {

/// Loops that enclose one another, outermost first.
using Nest = std::vector<const Loop*>;

/// A statement and the loops around it. The pointers last until the tree's shape changes.
struct Site {
  Nest loops;
  const Statement* statement = nullptr;

  /// The position of the enclosing loop with this name.
  [[nodiscard]] std::optional<size_t> depth_of(const std::string& loop) const;
  [[nodiscard]] bool is_inside(const Loop& loop) const;
};

/// In program order. `outer` are the loops around `body`.
std::vector<Site> sites_in(const Body& body, const Nest& outer = {});
std::vector<Site> sites_in(const Node& node, const Nest& outer = {});
/// How many loops, from the outermost on, two nests share.
size_t shared_depth(const Nest& a, const Nest& b);

Nest slice(const Nest& loops, size_t from, size_t to = SIZE_MAX);
std::vector<std::string> names_of(const Nest& loops);
bool mentions(const Expr& expr, const Nest& loops);
/// `statement` inside copies of `loops`, with their bounds and marks but no locals or prefetches.
Node wrap(const Nest& loops, Statement statement);

/// Parents first. The visitor may edit the loop's body.
void for_each_loop(Body& body, const std::function<void(Loop&)>& visitor);
void for_each_statement(Body& body, const std::function<void(Statement&)>& visitor);
/// Also gives the loops around each loop.
void for_each_loop(const Body& body, const std::function<void(const Loop&, const Nest&)>& visitor);
bool has_loop(const Body& body, const std::function<bool(const Loop&)>& wanted);
/// Removes the matching statements, and loops that become empty.
void erase_statements(Body& body, const std::function<bool(const Statement&)>& unwanted);

/// Subscripts, conditions and value.
std::vector<Expr> expressions_of(const Statement& statement);
void change_expressions(Statement& statement, const std::function<Expr(const Expr&)>& change);
/// Bounds too.
void change_expressions(Body& body, const std::function<Expr(const Expr&)>& change);
/// Replaces variables and simplifies.
void substitute(Body& body, const Substitution& values);
/// Renames a loop, with all uses of its variable.
void rename_loop(Loop& loop, const std::string& name);

/// Whether only its first operand is sure to be evaluated.
bool is_lazy(Op op);
/// The loads that evaluating `expr` makes whatever its conditions say.
std::vector<Expr> certain_loads(const Expr& expr);
/// The operands of a product of data, or `term` alone.
std::vector<Expr> factors_of(const Expr& term);

/// The cell that a statement writes, as a Load.
Expr target_of(const Statement& statement);
/// The loads of a statement's expressions and of the bounds around it. An update's target is not one.
std::vector<Expr> loads_of(const Site& site);
/// Those, and then its target.
std::vector<Expr> cells_of(const Site& site);
bool reads(const Site& site, const std::string& array);
/// Rewrites every access to `array`, stores too; `change` takes and gives a Load.
void change_accesses(Statement& statement, const std::string& array,
                     const std::function<Expr(const Expr&)>& change);
void change_accesses(Body& body, const std::string& array, const std::function<Expr(const Expr&)>& change);

/// Adds a condition ahead of the statement's own, as a term condition if it mentions a reduced loop.
void add_guard(Statement& statement, const Expr& condition);
/// Simplifies, splits conjunctions and drops repeats and what always holds.
std::vector<Expr> tidy_conditions(const std::vector<Expr>& conditions, const Ranges& ranges = {});

Expr extent_of(const Loop& loop);
std::optional<int64_t> constant_extent(const Loop& loop);
/// Adds what the bounds say of the loop's variable.
void add_range(Ranges& ranges, const std::string& name, const Expr& begin, const Expr& end);
Ranges ranges_of(const Nest& loops);
/// begin <= variable and variable < end, for each loop.
std::vector<Expr> bounds_of(const Nest& loops);

/// An expression free of the loops' variables that is never below `index` (or, for `lower_bound`, never
/// above it) while they are in range. Empty if none is found.
Expr upper_bound(const Expr& index, const Nest& loops);
Expr lower_bound(const Expr& index, const Nest& loops);

/// The number of elements of a constant shape, saturating.
std::optional<int64_t> constant_size(const std::vector<Expr>& shape);

/// Sizes, scalars, arrays and loops.
std::set<std::string> names_in(const Program& program);
std::set<std::string> statement_ids(const Program& program);
/// `wanted`, or if that is taken, `wanted` with a number.
std::string fresh_name(const std::string& wanted, const std::set<std::string>& taken);

}  // namespace tw
