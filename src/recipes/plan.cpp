// Tries the recipes in order of speed: contractions first, then the plain one for every nest that is left.
#include "recipes/plan.h"

#include "recipes/contraction.h"
#include "recipes/plain.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

std::string describe(const ContractionNest& nest) {
  const auto names = [](const std::vector<Dimension>& dimensions) {
    return listing(loops_of(dimensions), "and");
  };
  return fmt::format("{}: a contraction with rows {}, columns {} and depth {}{}.", nest.statement,
                     nest.row.loop, nest.column.loop, names(nest.depth),
                     nest.batch.empty() ? "" : ", for each " + names(nest.batch));
}

// Gives the reductions that got the recipe.
std::vector<std::string> schedule_contractions(Scheduler& scheduler) {
  std::vector<std::string> candidates;
  for (const Site& site : sites_in(scheduler.program().body)) {
    const Statement& statement = *site.statement;
    const bool has_vectors = bytes_of(statement.value->type) >= 4;
    if (statement.is_reduction() && has_vectors && site.loops.size() >= statement.reduced.size() + 2)
      candidates.push_back(statement.id);
  }
  std::erase_if(candidates, [&](const std::string& id) {
    const auto abandoned = scheduler.attempt([&] {
      const ContractionNest nest = prepare_contraction(scheduler, id);
      scheduler.note(describe(nest));
      if (scheduler.target().is_gpu) {
        schedule_gpu_contraction(scheduler, nest);
      } else {
        schedule_cpu_contraction(scheduler, nest);
      }
    });
    if (abandoned && !abandoned->empty())
      scheduler.note(fmt::format("{}: not scheduled as a contraction, since {}.", id, *abandoned));
    return abandoned.has_value();
  });
  return candidates;
}

void schedule_the_rest(Scheduler& scheduler, const std::vector<std::string>& done) {
  std::vector<std::vector<std::string>> nests;
  for (const Node& node : scheduler.program().body) {
    std::vector<std::string> ids;
    for (const Site& site : sites_in(node)) ids.push_back(site.statement->id);
    if (node.loop() != nullptr && std::ranges::find_first_of(ids, done) == ids.end())
      nests.push_back(std::move(ids));
  }
  for (const std::vector<std::string>& ids : nests) {
    scheduler.note(
        fmt::format("{}: the plain recipe; {}.", join(ids, ", "), schedule_plainly(scheduler, ids.front())));
  }
}

}  // namespace

Plan plan(const Program& program, const Target& target, const SizeHints& hints, const Knobs& knobs) {
  Scheduler scheduler(program, target, hints, knobs);
  if (target.backend != Backend::Interp) schedule_the_rest(scheduler, schedule_contractions(scheduler));
  Plan made = std::move(scheduler).finish();
  std::vector<std::string> known;
  for (const auto& [name, value] : made.knobs) known.push_back(name);
  for (const auto& [name, value] : knobs) {
    if (!contains(known, name))
      fail("no recipe for this kernel used a knob `{}`.{} {}", name, did_you_mean(name, known),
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
