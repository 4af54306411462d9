// What `tune` and `steps` print for --json. docs/command-line.md lists the fields.
#pragma once

#include "cli/job.h"
#include "tune/offers.h"
#include "tune/tuner.h"

namespace tw::cli {

/// `misfit` says why the schedule does not fit the target, if it does not.
std::string steps_json(const Job& job, const Plan& plan, const std::vector<tune::Offer>& offers,
                       const std::string& misfit);
std::string tune_json(const Job& job, const Options& options, const tune::Report& report,
                      const std::filesystem::path& study);

}  // namespace tw::cli
