// stream y: a hint that nothing reads what the statement stores for a long time, so always right. A CPU then
// does not fetch the lines that it is about to overwrite, which is a third of a copy's traffic.
#include "steps/edit.h"

namespace tw {

void steps::stream(Program& program, StepArguments& arguments) {
  do {
    Statement& statement = statement_of(program, arguments.statement());
    if (statement.reducer != Reducer::None) {
      refuse(
          fmt::format("{} reads the elements that it stores, so they are in the caches anyway", statement.id),
          fmt::format("Stage {} in registers, and stream the statement that writes it back",
                      statement.array));
    }
    statement.streams = true;
  } while (!arguments.empty());
}

}  // namespace tw
