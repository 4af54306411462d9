#include "cli/tuning_json.h"
#include "ir/tree.h"
#include "runtime/host.h"
#include "support/text.h"

namespace tw::cli {
namespace {

void keep_those_at(const std::string& name, const Program& program, std::vector<tune::Offer>& offers) {
  std::set<std::string> names = names_in(program);
  names.merge(statement_ids(program));
  if (!names.contains(name))
    fail("there is no loop, statement or array `{}`.{}", name,
         did_you_mean(name, {names.begin(), names.end()}));
  std::erase_if(offers, [&](const tune::Offer& offer) { return !concerns(offer, name); });
}

/// A legal schedule may not fit the target yet, as when a tile is staged before it is split.
std::string why_unfit(const Variant& variant) {
  try {
    if (variant.target.backend != Backend::Interp) lower(variant);
    return "";
  } catch (const Error& error) {
    return error.what();
  }
}

}  // namespace

int steps_command(const Options& options) {
  Job job = load_job(options);
  fix_given_sizes(job);
  const Variant variant = schedule_job(job, options);
  const Program& tree = variant.plan.program;
  std::vector<tune::Offer> offers = tune::make_offers(tree, job.target);
  if (options.steps.at) keep_those_at(*options.steps.at, tree, offers);
  offers = judge_offers(tree, std::move(offers), usable_cores());
  if (!options.steps.shows_refused)
    std::erase_if(offers, [](const tune::Offer& offer) { return offer.refusal.has_value(); });

  const std::string misfit = why_unfit(variant);
  if (options.json) {
    print(steps_json(job, variant.plan, offers, misfit));
    return kSuccess;
  }
  std::string text;
  for (const tune::Offer& offer : offers) {
    text += offer.refusal ? fmt::format("# {}: {}\n", to_string(offer.step), offer.refusal->reason)
                          : to_string(offer.step) + "\n";
  }
  print(text);
  if (!misfit.empty()) warn("the schedule so far does not fit the target: " + misfit);
  return kSuccess;
}

}  // namespace tw::cli
