// A job in the form that worker processes take.
#pragma once

#include "cli/job.h"
#include "tune/problem.h"

namespace tw::cli {

/// Fixes the job's sizes.
tune::Problem problem_of(Job& job, const Options& options);

}  // namespace tw::cli
