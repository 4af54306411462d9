#include "analysis/isl_bridge.h"

#include <isl/ctx.h>
#include <isl/mat.h>
#include <isl/options.h>
#include <isl/point.h>
#include <isl/set.h>
#include <isl/space.h>
#include <isl/val.h>

#include <limits>
#include <map>
#include <memory>

#include "support/error.h"

namespace tw {
namespace {

// isl counts pivots and allocations. This many take about a second.
constexpr unsigned long kMostOperations = 2'000'000;

struct Release {
  void operator()(isl_ctx* context) const { isl_ctx_free(context); }
  void operator()(isl_point* point) const { isl_point_free(point); }
  void operator()(isl_val* value) const { isl_val_free(value); }
};

template <typename Object>
using Owned = std::unique_ptr<Object, Release>;

isl_ctx* context() {
  thread_local const Owned<isl_ctx> instance = [] {
    Owned<isl_ctx> made(isl_ctx_alloc());
    isl_options_set_on_error(made.get(), ISL_ON_ERROR_CONTINUE);
    isl_ctx_set_max_operations(made.get(), kMostOperations);
    return made;
  }();
  return instance.get();
}

void start_question() {
  isl_ctx_reset_operations(context());
  isl_ctx_reset_error(context());
}

/// isl passes a failure along as a null pointer, so only the end of a chain of calls needs this check.
template <typename Object>
Owned<Object> own(Object* object) {
  if (object != nullptr) return Owned<Object>(object);
  if (isl_ctx_last_error(context()) == isl_error_quota) {
    fail("these bounds and subscripts are too intricate: isl passed its limit of {} operations",
         kMostOperations);
  }
  const char* message = isl_ctx_last_error_msg(context());
  bug(fmt::format("isl failed: {}", message != nullptr ? message : "no reason given"));
}

int64_t to_integer(isl_val* taken) {
  const Owned<isl_val> value = own(taken);
  constexpr int64_t kLargest = std::numeric_limits<int64_t>::max();
  if (isl_val_cmp_si(value.get(), kLargest) > 0 || isl_val_cmp_si(value.get(), -kLargest) < 0) {
    fail("the numbers in these bounds and subscripts are too large to reason about");
  }
  return isl_val_get_num_si(value.get());
}

/// The dimension that isl uses for each unknown.
using Dimensions = std::map<size_t, int>;

Dimensions dimensions_of(const LinearSystem& system) {
  Dimensions dimensions;
  for (const std::vector<Row>* rows : {&system.equalities, &system.inequalities}) {
    for (const Row& row : *rows) {
      for (const Row::Term& term : row.terms) dimensions.emplace(term.unknown, dimensions.size());
    }
  }
  return dimensions;
}

/// The constants are the last column.
isl_mat* to_matrix(const std::vector<Row>& rows, const Dimensions& dimensions) {
  const int width = static_cast<int>(dimensions.size());
  isl_mat* matrix = isl_mat_add_zero_rows(isl_mat_alloc(context(), 0, width + 1), rows.size());
  const auto set = [&](int row, int column, int64_t value) {
    matrix = isl_mat_set_element_val(matrix, row, column, isl_val_int_from_si(context(), value));
  };
  for (int row = 0; row < std::ssize(rows); ++row) {
    for (const Row::Term& term : rows[row].terms) set(row, dimensions.at(term.unknown), term.coefficient);
    set(row, width, rows[row].constant);
  }
  return matrix;
}

isl_basic_set* to_set(const LinearSystem& system, const Dimensions& dimensions) {
  return isl_basic_set_from_constraint_matrices(
      isl_space_set_alloc(context(), 0, dimensions.size()), to_matrix(system.equalities, dimensions),
      to_matrix(system.inequalities, dimensions), isl_dim_param, isl_dim_set, isl_dim_div, isl_dim_cst);
}

}  // namespace

std::optional<Point> sample_with_isl(const LinearSystem& system, size_t unknown_count) {
  start_question();
  const Dimensions dimensions = dimensions_of(system);
  const Owned<isl_point> sample = own(isl_basic_set_sample_point(to_set(system, dimensions)));
  if (isl_point_is_void(sample.get()) == isl_bool_true) return std::nullopt;
  Point point(unknown_count);
  for (const auto& [unknown, dimension] : dimensions) {
    point[unknown] = to_integer(isl_point_get_coordinate_val(sample.get(), isl_dim_set, dimension));
  }
  return point;
}

}  // namespace tw
