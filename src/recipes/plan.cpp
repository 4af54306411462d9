// Tries the recipes in order of speed: attention, contractions, and the plain ones for every nest that is
// left.
#include "recipes/plan.h"

#include "analysis/updates.h"
#include "ir/reductions.h"
#include "recipes/contraction.h"
#include "recipes/fusion.h"
#include "recipes/gpu_tiles.h"
#include "recipes/plain.h"
#include "recipes/softmax.h"
#include "recipes/updates.h"
#include "steps/sections.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

std::string describe(const ContractionNest& nest) {
  const auto names = [](const std::vector<Dimension>& dimensions) {
    return listing(loops_of(dimensions), "and");
  };
  return fmt::format("{}: a contraction with rows {}, columns {} and depth {}{}{}.", nest.statement,
                     nest.row.loop, nest.column.loop, names(nest.depth),
                     nest.batch.empty() ? "" : ", for each " + names(nest.batch),
                     nest.tensor_type ? ", on tensor cores" : "");
}

// For each reduction that got the recipe, the depth at which its own loops start.
using Contractions = std::map<std::string, size_t>;

void schedule_contraction(Scheduler& scheduler, const std::string& id, bool may_use_tensor_cores,
                          Contractions& done) {
  std::optional<ContractionNest> nest;
  const auto abandoned = scheduler.attempt([&] {
    nest = prepare_contraction(scheduler, id, may_use_tensor_cores);
    scheduler.note(describe(*nest));
    if (nest->tensor_type) {
      schedule_tensor_contraction(scheduler, *nest);
    } else if (scheduler.target().is_gpu) {
      schedule_gpu_contraction(scheduler, *nest);
    } else {
      schedule_cpu_contraction(scheduler, *nest);
    }
    done[id] = nest->outer_loops;
  });
  if (!abandoned || abandoned->empty()) return;
  const bool had_tensor_cores = nest && nest->tensor_type;
  if (nest && !had_tensor_cores && scheduler.has_given_knobs())
    fail("the knobs do not suit {}: {}", id, *abandoned);
  scheduler.note(fmt::format("{}: not scheduled {}, since {}.", id,
                             had_tensor_cores ? "on tensor cores" : "as a contraction", *abandoned));
  if (had_tensor_cores) schedule_contraction(scheduler, id, false, done);
}

void schedule_contractions(Scheduler& scheduler, Contractions& done) {
  std::vector<std::string> candidates;
  for (const Site& site : sites_in(scheduler.program().body)) {
    const Statement& statement = *site.statement;
    const bool has_vectors = bytes_of(statement.value->type) >= 4;
    if (statement.is_reduction() && has_vectors && reduction_depth(site) >= 2 && !done.contains(statement.id))
      candidates.push_back(statement.id);
  }
  for (const std::string& id : candidates) {
    const bool has_tensor_cores =
        scheduler.target().is_gpu && scheduler.target().gpu.has_mma && !has_knobs_of_threads(scheduler);
    schedule_contraction(scheduler, id, has_tensor_cores, done);
  }
}

void schedule_the_rest(Scheduler& scheduler, const std::vector<Path>& loops, const Contractions& done) {
  for (const Path& path : loops) {
    const LoopView view(scheduler, path);
    std::vector<std::string> ids;
    for (const Site& site : view.sites()) ids.push_back(site.statement->id);
    const auto contraction =
        std::ranges::find_if(ids, [&](const std::string& id) { return done.contains(id); });
    if (contraction == ids.end()) {
      scheduler.note(fmt::format("{}: {}.", join(ids, ", "), schedule_plainly(scheduler, path)));
    } else if (done.at(*contraction) > path.depth) {
      schedule_the_rest(scheduler, view.children(), done);
    }
  }
}

// A recipe takes some steps for each reduction, and each step proves the whole nest again.
bool is_too_long_for_recipes(const Scheduler& scheduler, const Path& top) {
  constexpr size_t kMostStatementsOfANest = 2000;
  constexpr int64_t kMostReductionsOfANest = 128;
  const std::vector<Site> sites = LoopView(scheduler, top).sites();
  const auto is_reduction = [](const Site& site) { return site.statement->is_reduction(); };
  return sites.size() > kMostStatementsOfANest ||
         std::ranges::count_if(sites, is_reduction) > kMostReductionsOfANest;
}

void schedule_outer_loop(Scheduler& scheduler, const Path& top) {
  const std::string loop = LoopView(scheduler, top).reference();
  const bool is_parallel = scheduler.try_add("parallel {}", loop);
  scheduler.note(fmt::format("{} and the rest of its nest: too long for the recipes; {}.", top.statement,
                             is_parallel ? "threads over " + loop : "sequential"));
}

Plan follow_recipes(Scheduler scheduler) {
  const std::vector<Path> nests = loops_in(scheduler.program().body, 0);
  const auto is_too_long = [&](const Path& top) { return is_too_long_for_recipes(scheduler, top); };
  if (std::ranges::any_of(nests, is_too_long)) {
    for (const Path& top : nests) {
      if (is_too_long(top)) {
        schedule_outer_loop(scheduler, top);
      } else {
        schedule_the_rest(scheduler, {top}, {});
      }
    }
    return std::move(scheduler).finish();
  }
  collect_updates(scheduler);
  Contractions done;
  for (const std::string& id : schedule_softmaxes(scheduler)) done[id] = 0;
  schedule_contractions(scheduler, done);
  fuse_nests(scheduler, [&](const std::string& id) { return done.contains(id); });
  schedule_the_rest(scheduler, loops_in(scheduler.program().body, 0), done);
  return std::move(scheduler).finish();
}

// The steps are applied a second time, just as they are from a file, so that the printed plan means the same.
// Nothing if one of them would not stay in its section.
std::optional<Plan> plan_by_sections(const Program& program, const Target& target, const SizeHints& hints,
                                     const Knobs& knobs) {
  Sections sections(program);
  Plan whole;
  for (size_t section = 0; section < sections.size(); ++section) {
    const auto is_used_outside = [&](const std::string& name) {
      return sections.is_used_outside(section, name);
    };
    Plan part = follow_recipes({sections[section], target, hints, knobs, is_used_outside});
    for (const Step& step : part.schedule) {
      if (sections.section_of(step) != section || !sections.apply(step)) return std::nullopt;
    }
    append(whole.notes, std::move(part.notes));
    append(whole.schedule, std::move(part.schedule));
    whole.knobs.merge(part.knobs);
    whole.sizes_to_fix.merge(part.sizes_to_fix);
  }
  whole.program = std::move(sections).join();
  return whole;
}

Plan plan_all(Program program, const Target& target, const SizeHints& hints, const Knobs& knobs) {
  regroup_updates(program.body);
  if (is_worth_cutting(program)) {
    if (auto made = plan_by_sections(program, target, hints, knobs)) return std::move(*made);
  }
  return follow_recipes({program, target, hints, knobs});
}

}  // namespace

Plan plan(const Program& program, const Target& target, const SizeHints& hints, const Knobs& knobs) {
  Plan made = target.backend == Backend::Interp ? Plan{} : plan_all(program, target, hints, knobs);
  if (made.schedule.empty()) made.program = program;
  std::vector<std::string> known;
  for (const auto& [name, value] : made.knobs) known.push_back(name);
  for (const auto& [name, value] : knobs) {
    if (!contains(known, name))
      fail("no recipe for this kernel has a knob `{}`.{} {}", name, did_you_mean(name, known),
           join(made.notes, " "));
  }
  return made;
}

std::string to_string(const Plan& plan) {
  std::string text;
  for (const std::string& note : plan.notes) text += "# " + note + "\n";
  std::vector<std::string> knobs;
  for (const auto& [name, value] : plan.knobs) knobs.push_back(fmt::format("{}={}", name, value));
  if (!knobs.empty()) text += "# knobs: " + join(knobs, " ") + "\n";
  return text + to_string(plan.schedule);
}

}  // namespace tw
