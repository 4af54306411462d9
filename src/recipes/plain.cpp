#include "recipes/plain.h"

#include "support/algorithm.h"
#include "support/text.h"

namespace tw {

int64_t plain::block_threads(const GpuMachine& machine) {
  constexpr int64_t kUsual = 256;
  return std::min(kUsual, power_of_two_below(machine.threads_per_block));
}

double plain::resident_threads(const GpuMachine& machine) {
  return static_cast<double>(machine.multiprocessors) * machine.threads_per_multiprocessor;
}

bool plain::try_recipe(Scheduler& scheduler, const std::string& kind, Report& report,
                       const std::function<void()>& recipe) {
  Report before = report;
  const int taken = scheduler.given_knobs_taken();
  const std::optional<std::string> abandoned = scheduler.attempt(recipe);
  if (!abandoned) {
    append_unique(report.kinds, kind);
    return true;
  }
  report = std::move(before);
  if (abandoned->empty()) return false;
  if (scheduler.given_knobs_taken() > taken) fail("the knobs do not suit {}: {}", kind, *abandoned);
  scheduler.note(fmt::format("Not scheduled as {}, since {}.", kind, *abandoned));
  return false;
}

std::string schedule_plainly(Scheduler& scheduler, const Path& top) {
  plain::Report report;
  for (const Path& part : plain::reshape(scheduler, top, report))
    (scheduler.target().is_gpu ? plain::schedule_on_gpu : plain::schedule_on_cpu)(scheduler, part, report);

  std::vector<std::string> clauses;
  const auto say = [&](const std::string& what, const std::vector<std::string>& names) {
    if (!names.empty()) clauses.push_back(what + listing(names, "and"));
  };
  say("separate loops over ", report.parted);
  say("private copies of ", report.copies);
  say("atomic updates of ", report.atomics);
  say("partial results for pieces of ", report.pieces);
  say("blocks over ", report.blocks);
  say("threads over ", report.threads);
  if (report.blocks.empty() && report.threads.empty())
    clauses.push_back("sequential (" + report.why_sequential + ")");
  say("vectors along ", report.vectors);
  return (report.kinds.empty() ? "the plain recipe" : listing(report.kinds, "and")) + "; " +
         join(clauses, ", ");
}

}  // namespace tw
