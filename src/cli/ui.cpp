#include "cli/commands.h"

namespace tw::cli {

void add_ui_command(Command& /*parent*/) {}

}  // namespace tw::cli
