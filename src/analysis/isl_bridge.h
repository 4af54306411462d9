// The way into isl, private to this folder. Sets go in as constraint matrices, never as text: its parser is
// slow. isl passes a failure along as a null pointer, so only the end of a chain of calls needs `own`.
#pragma once

#include <isl/aff.h>
#include <isl/constraint.h>
#include <isl/point.h>
#include <isl/set.h>
#include <isl/val.h>

#include <map>
#include <memory>

#include "analysis/linear_system.h"

namespace tw::isl {

struct Release {
  void operator()(isl_aff* object) const { isl_aff_free(object); }
  void operator()(isl_basic_set* object) const { isl_basic_set_free(object); }
  void operator()(isl_basic_set_list* object) const { isl_basic_set_list_free(object); }
  void operator()(isl_constraint* object) const { isl_constraint_free(object); }
  void operator()(isl_constraint_list* object) const { isl_constraint_list_free(object); }
  void operator()(isl_ctx* object) const { isl_ctx_free(object); }
  void operator()(isl_point* object) const { isl_point_free(object); }
  void operator()(isl_pw_aff* object) const { isl_pw_aff_free(object); }
  void operator()(isl_set* object) const { isl_set_free(object); }
  void operator()(isl_val* object) const { isl_val_free(object); }
};

template <typename Object>
using Owned = std::unique_ptr<Object, Release>;

/// Resets this thread's count of operations.
void start_question();

/// Throws an Error if isl passed its work limit, and otherwise an InternalError.
[[noreturn]] void report_failure();

template <typename Object>
Owned<Object> own(Object* object) {
  if (object == nullptr) report_failure();
  return Owned<Object>(object);
}

/// Frees the value.
int64_t to_integer(isl_val* value);

/// The column that isl uses for each unknown. The first `parameters` columns are parameters.
struct Columns {
  std::map<size_t, int> of_unknown;
  int parameters = 0;

  void add(size_t unknown) { of_unknown.emplace(unknown, of_unknown.size()); }
};

isl_basic_set* to_set(const LinearSystem& system, const Columns& columns);

/// A solution, if there is one. Unknowns that the system does not mention are 0.
std::optional<Point> sample(const LinearSystem& system, size_t unknown_count);

}  // namespace tw::isl
