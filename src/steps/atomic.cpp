// atomic h: each update of the statement becomes one indivisible step. Such updates by one operator give the
// same result in any order, up to rounding, so they no longer keep a loop from being shared out.
#include "steps/edit.h"

namespace tw {

void steps::atomic(Program& program, StepArguments& arguments) {
  Statement& statement = statement_of(program, arguments.statement());
  if (statement.is_reduction()) {
    refuse(statement.id + " is a reduction, which also sets its initial value",
           fmt::format("Try `rfactor {} LOOP`, or `bind` a loop that it reduces over", statement.id));
  }
  if (statement.reducer == Reducer::None) {
    refuse(fmt::format("{} assigns to {}, so the order of its iterations decides the result", statement.id,
                       statement.array),
           "Name a statement such as `h[bin[i]] += w[i]`");
  }
  if (!atomic_form(statement)) {
    refuse(fmt::format("machines have no atomic {} of {}", name_of(statement.reducer),
                       name_of(statement.value->type)),
           "Only sums, minima and maxima of 4 or 8 bytes can be atomic");
  }
  statement.is_atomic = true;
}

}  // namespace tw
