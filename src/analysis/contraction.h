// Recognises a contraction by its access pattern: a reduction whose term reuses one operand along some loops
// and another operand along others. In c[b,i,j] = sum(k, f(x[b,i,k]) * y[b,k,j]), b is a batch loop, i a
// row loop, j a column loop and k a depth loop. The reducer and the term may be anything.
#pragma once

#include "ir/tree.h"

namespace tw {

struct Axis {
  std::string loop;
  Expr extent;
};

struct Contraction {
  std::string statement;
  /// Each outermost first. The last column loop is the one along which the result is stored most densely.
  std::vector<Axis> batch, rows, columns, depth;
  /// The largest parts of the term that mention no column loop, and those that mention no row loop.
  std::vector<Expr> row_operands, column_operands;
  /// Whether the term is a sum of products of one row operand and one column operand.
  bool is_product = false;
};

/// The subscripts with which a reduction's result is stored. A scalar has none of its own, so the last
/// statement beside it that has some decides.
std::vector<Expr> result_layout(const Site& site);

/// The first `outer` loops around the statement are taken to stand still. `layout` replaces its
/// `result_layout`.
std::optional<Contraction> as_contraction(const Site& site, size_t outer = 0,
                                          const std::vector<Expr>& layout = {});

/// The factors of a product's term that go with the rows, and those that go with the columns.
std::pair<std::vector<Expr>, std::vector<Expr>> sides_of(const Expr& term, const Contraction& contraction);

/// The contractions of an unscheduled program, in program order.
std::vector<Contraction> find_contractions(const Program& program);

}  // namespace tw
