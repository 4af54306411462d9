#include "cli/commands.h"

namespace tw::cli {

void add_queues_bench_commands(Command& /*parent*/) {}

}  // namespace tw::cli
