#include "tune/ledger.h"

namespace tw::tune {

Id Ledger::add(const store::Variant& variant) {
  store::Variant stored = study_.variant(study_.add(variant));
  // The same steps may have come of other knobs at other sizes, or of none.
  if (variant.given_knobs) {
    stored.given_knobs = variant.given_knobs;
    stored.knobs = variant.knobs;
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
