#include "cli/commands.h"
#include "insight/profile.h"

namespace tw::cli {

void add_profiled_command(Command& program) {
  Command command = program.subcommand("profiled", "");
  const auto directory = std::make_shared<std::filesystem::path>();
  command.text("directory", "DIRECTORY", *directory, "What `bench --profile` wrote").required();
  command.runs([directory] {
    insight::run_for_profiler(*directory);
    return kSuccess;
  });
}

}  // namespace tw::cli
