// What `queues bench` prints and writes. docs/command-line.md lists the fields.
#pragma once

#include <filesystem>

#include "queues/bench/bench.h"

namespace tw::cli {

/// Tables, and at the end the cause and the remedy.
std::string describe_sharing(const queues::bench::BenchReport& report,
                             const std::optional<std::filesystem::path>& timeline);
std::string sharing_json(const queues::bench::BenchReport& report,
                         const std::optional<std::filesystem::path>& timeline);
/// In Chrome's trace event format. Each measurement is a group of tracks, and all start at time 0.
std::string timeline_json(const queues::bench::BenchReport& report);

}  // namespace tw::cli
