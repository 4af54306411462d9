// `queues inspect --json` and `queues plan --json`. docs/queue-dumps.md lists the fields.
#pragma once

#include "queues/inspect/report.h"
#include "queues/plan/plan.h"

namespace tw::cli {

std::string inspection_json(const queues::inspect::Report& report);
std::string queue_plan_json(const queues::plan::Plan& plan);

}  // namespace tw::cli
