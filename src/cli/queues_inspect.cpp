#include "cli/commands.h"

namespace tw::cli {

void add_queues_inspect_commands(Command& /*parent*/) {}

}  // namespace tw::cli
