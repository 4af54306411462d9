// turns qk pv: the warp groups start these products one group after another, so that one has the tensor cores
// while the others do their arithmetic. It only adds waits, so there is nothing to prove.
#include "steps/edit.h"

namespace tw {

void steps::turns(Program& program, StepArguments& arguments) {
  do {
    Statement& statement = statement_of(program, arguments.statement());
    if (!statement.tensorized) {
      refuse(statement.id + " does not run on tensor cores",
             fmt::format("Try `tensorize {} ATOM` first", statement.id));
    }
    statement.takes_turn = true;
  } while (!arguments.empty());
}

}  // namespace tw
