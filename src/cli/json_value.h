// What the files that write JSON share.
#pragma once

#include <nlohmann/json.hpp>

#include "cli/job.h"

namespace tw::cli {

using Json = nlohmann::ordered_json;

std::string text_of(const Json& json);
/// The fields that every object about a kernel has.
Json describe_job(const Job& job);
Json describe_job_that_ran(const Job& job);

}  // namespace tw::cli
