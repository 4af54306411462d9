#include "cli/json.h"

namespace tw::cli {

int plan_command(const Options& options) {
  Job job = load_job(options);
  fix_given_sizes(job);
  const Plan plan = schedule_job(job, options).plan;
  if (options.json) {
    print(plan_json(job, options, plan));
    return kSuccess;
  }
  // All else is a comment, so that the output is a .sched file.
  print(as_comment(describe(job)) + to_string(plan));
  if (options.shows_tree) print("\n" + as_comment(to_string(plan.program)));
  return kSuccess;
}

}  // namespace tw::cli
