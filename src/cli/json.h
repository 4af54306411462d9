// What each command prints for --json: one object, and a newline. docs/command-line.md lists the fields.
#pragma once

#include "cli/job.h"
#include "measure/bench.h"
#include "runtime/devices.h"

namespace tw::cli {

std::string run_json(const Job& job, const Options& options, const Binding& binding);
std::string plan_json(const Job& job, const Options& options, const Plan& plan);
std::string emit_json(const Job& job, const Options& options, const std::string& source);
std::string bench_json(const Job& job, const BenchReport& report);
std::string attention_json(const Job& job, const Options& options, const std::filesystem::path& output);
std::string generated_json(const std::filesystem::path& file, const AttentionSizes& sizes);
std::string devices_json(const std::vector<DeviceReport>& devices);

}  // namespace tw::cli
