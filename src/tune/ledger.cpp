#include "tune/ledger.h"

#include <tuple>

namespace tw::tune {

Id Ledger::add(const store::Variant& variant) {
  store::Variant stored = study_.variant(study_.add(variant));
  // The study keeps who came to these steps first, perhaps at other sizes. For this run they are the
  // proposer's.
  if (variant.parent && !history_.descends(*variant.parent, stored.id)) {
    stored.parent = variant.parent;
    stored.proposer = variant.proposer;
    stored.exchange = variant.exchange;
    if (variant.given_knobs)
      std::tie(stored.given_knobs, stored.knobs) = std::tie(variant.given_knobs, variant.knobs);
  } else if (history_.entries().contains(stored.id)) {
    return stored.id;
  }
  history_.note(stored);
  return stored.id;
}

void Ledger::add(Id variant, const Result& result, std::optional<Id> rival, bool is_final) {
  store::Trial trial{.variant = variant,
                     .run = run_,
                     .outcome = result.outcome,
                     .reason = result.reason,
                     .code = result.code,
                     .samples = result.samples,
                     .rival = result.rival_samples.empty() ? std::nullopt : rival,
                     .rival_samples = result.rival_samples,
                     .is_final = is_final,
                     .rank = result.rank};
  study_.transaction([&] {
    trial.setting = result.rank == 0 ? setting_ : study_.add(result.setting);
    study_.add(trial);
    study_.set_statistics(variant, trial.setting, result.statistics);
  });
  history_.note(trial);
}

std::optional<Id> Ledger::add(const Proposal& proposal, const std::string& proposer, const Result& result,
                              std::optional<Id> rival) {
  const Candidate& candidate = proposal.candidate;
  if (candidate.knobs && result.outcome == Outcome::Duplicate)
    return std::nullopt;  // the knobs changed nothing
  std::optional<Id> id;
  study_.transaction([&] {
    id = add(store::Variant{
        .parent = proposal.parent,
        .proposer = proposer,
        .schedule = candidate.knobs ? result.schedule : candidate.schedule,
        .source = candidate.source,
        .given_knobs = candidate.knobs ? std::optional(knobs_text(*candidate.knobs)) : std::nullopt,
        .knobs = knobs_text(result.knobs),
        .exchange = proposal.exchange});
    if (result.outcome == Outcome::Duplicate && history_.at(*id).outcome) {
      id.reset();
    } else {
      add(*id, result, rival);
    }
  });
  return id;
}

}  // namespace tw::tune
