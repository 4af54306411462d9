// Where variants come from. A proposer only suggests: the Lab proves, checks and times, the same for all.
#pragma once

#include "tune/history.h"

namespace tw::tune {

struct Proposal {
  Id parent = 0;
  Candidate candidate;
  std::optional<Id> exchange;
};

/// What a proposer works from. It outlives the proposer.
struct Ground {
  const Program& program;  // unscheduled
  const Target& target;
  const History& history;  // which grows between the calls
  Id start = 0;
  uint64_t seed = 0;
};

class Proposer {
 public:
  virtual ~Proposer() = default;

  /// As the study records it.
  [[nodiscard]] virtual std::string name() const = 0;
  /// Whether it builds on this descendant of the start, and counts it as its result.
  [[nodiscard]] virtual bool claims(const store::Variant& variant) const {
    return variant.proposer == name();
  }
  /// `is_idle` says that all earlier proposals are in the history. Nothing at such a time ends the search.
  virtual std::optional<Proposal> propose(bool is_idle) = 0;
};

}  // namespace tw::tune
