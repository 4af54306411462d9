// The flags that `queues bench` and `queues simulate` share.
#pragma once

#include "cli/flags.h"

namespace tw::cli {

struct LayoutFlags {
  std::vector<int> processes;
  std::vector<int> streams;
};

/// --processes and --streams, each a list such as 1,2,4. `usual` says what runs without them.
void add_layout_flags(Command& command, LayoutFlags& flags, const std::string& usual);

/// Throws a UsageError if they ask for too many clients or layouts.
void check_layout_flags(const LayoutFlags& flags);

/// Calls `read` for each item of "a,b,c", without the blanks around it.
Command::Reader each_item(const Command::Reader& read);

/// A time between the two bounds.
Flag add_time_flag(Command& command, const std::string& name, std::pair<double, double> bounds,
                   const std::string& help, const std::function<void(double)>& set);

/// Of queues_simulate.cpp.
void add_queues_simulate_command(Command& queues);

}  // namespace tw::cli
