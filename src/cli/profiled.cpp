#include "cli/commands.h"

namespace tw::cli {

void add_profiled_command(Command& /*parent*/) {}

}  // namespace tw::cli
