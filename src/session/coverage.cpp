#include "session/coverage.h"

#include "analysis/readable.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

bool covers(const Program& program, const ArrayArgument& array) {
  std::vector<Expr> subscripts;
  std::vector<Expr> missed = program.signature.assumptions;
  for (const Expr& length : array.shape) {
    const Expr& subscript = subscripts.emplace_back(var(fmt::format("axis'{}", subscripts.size())));
    append(missed, {less_equal(integer(0), subscript), less(subscript, length)});
  }
  const Expr cell = load(array.name, array.type, subscripts);
  // Each adds cases for the solver, and a wrong no only costs the zeros.
  constexpr int kMostWriters = 4;
  int writers = 0;
  for (const Site& site : sites_in(program.body)) {
    if (site.statement->array != array.name || ++writers > kMostWriters) continue;
    if (const auto written = where_written(program, site, 0, cell))
      missed.push_back(negation(conjunction(*written)));
  }
  return !is_satisfiable(missed);
}

}  // namespace

bool overwrites_all_of(const Program& program, const ArrayArgument& array) {
  try {
    return !array.read && covers(program, array);
  } catch (const Error&) {  // past the solver's limit
    return false;
  }
}

}  // namespace tw
