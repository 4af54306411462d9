#include "recipes/plain.h"

#include "support/algorithm.h"
#include "support/text.h"

namespace tw {

std::vector<Path> plain::independent_chain(const Scheduler& scheduler, const Path& first) {
  std::vector<Path> chain{first};
  for (;;) {
    const LoopView last(scheduler, chain.back());
    if (last.loop().body.size() > 1 || last.children().empty() || !last.loop().locals.empty()) return chain;
    const LoopView next(scheduler, last.children().front());
    if (!loads_in(less(next.loop().begin, next.loop().end)).empty() || next.freedom() != Freedom::Independent)
      return chain;
    chain.push_back(next.path());
  }
}

double plain::iterations_of(const Scheduler& scheduler, const std::vector<Path>& chain) {
  double iterations = 1;
  for (const Path& path : chain) iterations *= static_cast<double>(LoopView(scheduler, path).extent());
  return iterations;
}

std::optional<Path> plain::last_reduced_loop(const Scheduler& scheduler, const Path& first, int64_t least) {
  const LoopView view(scheduler, first);
  if (view.loop().body.size() == 1 && !view.children().empty()) {
    const LoopView next(scheduler, view.children().front());
    if (next.reductions() == view.reductions() && next.freedom() == Freedom::Reduced) {
      if (auto last = last_reduced_loop(scheduler, next.path(), least)) return last;
    }
  }
  return view.extent() >= least ? std::optional(first) : std::nullopt;
}

std::string schedule_plainly(Scheduler& scheduler, const Path& top) {
  plain::Report report;
  for (const Path& part : plain::reshape(scheduler, top, report))
    (scheduler.target().is_gpu ? plain::schedule_on_gpu : plain::schedule_on_cpu)(scheduler, part, report);

  std::vector<std::string> clauses;
  const auto say = [&](const std::string& what, const std::vector<std::string>& loops) {
    if (!loops.empty()) clauses.push_back(what + listing(loops, "and"));
  };
  say("separate loops over ", report.parted);
  say("partial results for pieces of ", report.pieces);
  say("blocks over ", report.blocks);
  say("threads over ", report.threads);
  if (report.blocks.empty() && report.threads.empty())
    clauses.push_back("sequential (" + report.why_sequential + ")");
  say("vectors along ", report.vectors);
  return join(clauses, ", ");
}

}  // namespace tw
