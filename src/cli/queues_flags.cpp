#include "cli/queues_flags.h"

#include "support/algorithm.h"
#include "support/trimmed.h"

namespace tw::cli {

Command::Reader each_item(const Command::Reader& read) {
  return [read](const std::string& list) {
    for (size_t start = 0, end = 0; end != std::string::npos; start = end + 1) {
      end = list.find(',', start);
      read(std::string(trimmed(std::string_view(list).substr(start, end - start))));
    }
  };
}

Flag add_time_flag(Command& command, const std::string& name, std::pair<double, double> bounds,
                   const std::string& help, const std::function<void(double)>& set) {
  return command.option(name, "TIME", help, [=](const std::string& word) {
    const double seconds = word == "0" ? 0 : Command::read_seconds(name, word);
    // A unit's factor is not exact, so a bound itself may come out a little off.
    if (seconds < bounds.first * (1 - 1e-9) || seconds > bounds.second * (1 + 1e-9)) {
      throw UsageError(fmt::format("{} takes a time from {:g}s to {:g}s, not `{}`", name, bounds.first,
                                   bounds.second, word));
    }
    set(seconds);
  });
}

void add_layout_flags(Command& command, LayoutFlags& flags, const std::string& usual) {
  const auto add = [&](const std::string& name, std::vector<int>& counts, const std::string& help) {
    constexpr int kMostOfEach = 64;
    command.repeated(name, "N,...", help, each_item([name, &counts](const std::string& word) {
                       append_unique(counts,
                                     static_cast<int>(Command::read_count(name, word, 1, kMostOfEach)));
                     }));
  };
  add("--processes", flags.processes, "The numbers of processes to try");
  add("--streams", flags.streams, "And of streams in each, every one a client (default: " + usual + ")");
}

void check_layout_flags(const LayoutFlags& flags) {
  constexpr int kMostClients = 256;
  constexpr size_t kMostLayouts = 64;
  const auto most = [](const std::vector<int>& counts) {
    return counts.empty() ? 1 : std::ranges::max(counts);
  };
  if (const int clients = most(flags.processes) * most(flags.streams); clients > kMostClients)
    throw UsageError(
        fmt::format("--processes and --streams make {} clients, and the most is {}", clients, kMostClients));
  if (const size_t layouts = flags.processes.size() * flags.streams.size(); layouts > kMostLayouts)
    throw UsageError(
        fmt::format("--processes and --streams make {} layouts, and the most is {}", layouts, kMostLayouts));
}

}  // namespace tw::cli
