// Writes one run's variants and trials to the study, and to the history that its proposer reads.
#pragma once

#include "tune/proposer.h"

namespace tw::tune {

class Ledger {
 public:
  Ledger(store::Study& study, const store::Setting& setting)
      : study_(study), setting_(study.add(setting)), history_(study, setting_) {}

  [[nodiscard]] const History& history() const { return history_; }
  [[nodiscard]] Id setting() const { return setting_; }
  /// Later trials belong to it.
  void set_run(Id run) { run_ = run; }

  /// Gives the id of the same variant if there is one.
  Id add(const store::Variant& variant);
  void add(Id variant, const Result& result, std::optional<Id> rival, bool is_final = false);
  /// Both in one transaction. Nothing is written, and there is no id, if it proves to be a variant that is
  /// known.
  std::optional<Id> add(const Proposal& proposal, const std::string& proposer, const Result& result,
                        std::optional<Id> rival);

 private:
  store::Study& study_;
  Id setting_;
  History history_;
  std::optional<Id> run_;
};

}  // namespace tw::tune
