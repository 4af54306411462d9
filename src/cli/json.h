// What each command prints for --json: one object, and a newline. docs/command-line.md lists the fields.
#pragma once

#include "cli/job.h"
#include "insight/json.h"
#include "measure/bench.h"
#include "runtime/devices.h"

namespace tw::cli {

std::string run_json(const Job& job, const Options& options, const Binding& binding);
std::string plan_json(const Job& job, const Options& options, const Plan& plan);
std::string emit_json(const Job& job, const Options& options, const std::string& source);
/// `profiles` are in the order of the variants, or none.
std::string bench_json(const Job& job, const BenchReport& report,
                       const std::vector<std::optional<insight::Profile>>& profiles);
std::string stats_json(const Job& job, const insight::Statistics& statistics,
                       const std::vector<insight::AccessPattern>& patterns);
std::string attention_json(const Job& job, const Options& options, const std::filesystem::path& output);
std::string generated_json(const std::filesystem::path& file, const AttentionSizes& sizes);
std::string devices_json(const std::vector<DeviceReport>& devices);

}  // namespace tw::cli
