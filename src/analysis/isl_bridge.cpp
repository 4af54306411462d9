#include "analysis/isl_bridge.h"

#include <isl/mat.h>
#include <isl/options.h>
#include <isl/space.h>

#include <algorithm>
#include <limits>

#include "support/error.h"

namespace tw::isl {
namespace {

// isl counts pivots and allocations. Questions about loop nests take a few thousand.
constexpr uint64_t kMostOperations = 100'000;

// In a dense system isl's numbers grow so long that each operation is slow, and the count above is no
// protection.
constexpr int64_t kMostMultiples = 300;

void refuse_if_dense(const LinearSystem& system) {
  int64_t multiples = 0;
  for (const std::vector<Row>* rows : {&system.equalities, &system.inequalities}) {
    for (const Row& row : *rows) {
      multiples +=
          std::ranges::count_if(row.terms, [](Row::Term term) { return std::abs(term.coefficient) > 1; });
    }
  }
  if (multiples > kMostMultiples) {
    fail(
        "these bounds and subscripts are too intricate: more than {} multiples of variables depend on each "
        "other",
        kMostMultiples);
  }
}

isl_ctx* context() {
  thread_local const Owned<isl_ctx> instance = [] {
    Owned<isl_ctx> made(isl_ctx_alloc());
    isl_options_set_on_error(made.get(), ISL_ON_ERROR_CONTINUE);
    isl_ctx_set_max_operations(made.get(), kMostOperations);
    return made;
  }();
  return instance.get();
}

/// The constants are the last column.
isl_mat* to_matrix(const std::vector<Row>& rows, const Columns& columns) {
  const int width = static_cast<int>(columns.of_unknown.size());
  isl_mat* matrix = isl_mat_add_zero_rows(isl_mat_alloc(context(), 0, width + 1), rows.size());
  const auto set = [&](int row, int column, int64_t value) {
    matrix = isl_mat_set_element_val(matrix, row, column, isl_val_int_from_si(context(), value));
  };
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (const Row::Term& term : rows[row].terms)
      set(row, columns.of_unknown.at(term.unknown), term.coefficient);
    set(row, width, rows[row].constant);
  }
  return matrix;
}

}  // namespace

void start_question() {
  isl_ctx_reset_operations(context());
  isl_ctx_reset_error(context());
}

void report_failure() {
  const char* message = isl_ctx_last_error_msg(context());
  const std::string reason = message != nullptr ? message : "no reason given";
  // A later call may have replaced the error code, but past the limit nothing more can be allocated.
  if (const Owned<isl_val> probe(isl_val_zero(context())); !probe) {
    fail("these bounds and subscripts are too intricate: isl passed its limit of {} operations",
         kMostOperations);
  }
  bug("isl failed: " + reason);
}

int64_t to_integer(isl_val* value) {
  const Owned<isl_val> owned = own(value);
  constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
  if (isl_val_cmp_si(value, kLargest) > 0 || isl_val_cmp_si(value, -kLargest) < 0) {
    fail("the numbers in these bounds and subscripts are too large to reason about");
  }
  return isl_val_get_num_si(value);
}

isl_basic_set* to_set(const LinearSystem& system, const Columns& columns) {
  refuse_if_dense(system);
  isl_space* space =
      isl_space_set_alloc(context(), columns.parameters, columns.of_unknown.size() - columns.parameters);
  return isl_basic_set_from_constraint_matrices(space, to_matrix(system.equalities, columns),
                                                to_matrix(system.inequalities, columns), isl_dim_param,
                                                isl_dim_set, isl_dim_div, isl_dim_cst);
}

std::optional<Point> sample(const LinearSystem& system, size_t unknown_count) {
  start_question();
  Columns columns;
  for (const std::vector<Row>* rows : {&system.equalities, &system.inequalities}) {
    for (const Row& row : *rows) {
      for (const Row::Term& term : row.terms) columns.add(term.unknown);
    }
  }
  const Owned<isl_point> found = own(isl_basic_set_sample_point(to_set(system, columns)));
  if (isl_point_is_void(found.get()) == isl_bool_true) return std::nullopt;
  Point point(unknown_count);
  for (const auto& [unknown, column] : columns.of_unknown) {
    point[unknown] = to_integer(isl_point_get_coordinate_val(found.get(), isl_dim_set, column));
  }
  return point;
}

}  // namespace tw::isl
