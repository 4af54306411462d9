// What a study knows of one setting, in the form that proposers ask for.
//
// Seconds that were measured minutes apart do not compare well, but those of a trial and its rival do. So a
// variant's score is its rival's score, times how much longer than the rival it took. When a variant
// is timed again, the scores that hang on its own move with it.
#pragma once

#include <cmath>

#include "store/study.h"
#include "tune/messages.h"

namespace tw::tune {

using store::Id;

struct Entry {
  store::Variant variant;
  std::optional<Outcome> outcome;  // of its last trial
  std::string reason;
  std::string code;
  std::vector<double> samples;
  double score = INFINITY;  // like seconds; infinite unless it is right
  std::optional<Id> rival;  // whose score its own hangs on
};

Schedule schedule_of(const store::Variant& variant);

/// How many times faster ours is than theirs, by a measure that a lucky round or two do not sway: two thirds
/// of the rounds show at least this.
double cautious_ratio(const std::vector<double>& ours, const std::vector<double>& theirs);

/// The same, as a bound that chance passes once in a hundred times. With few rounds it is that of the worst.
double assured_ratio(const std::vector<double>& ours, const std::vector<double>& theirs);

class History {
 public:
  /// Leaves out what was deleted.
  History(store::Study& study, Id setting);

  /// Replaces what it knew of the variant itself, and keeps its results.
  void note(const store::Variant& variant);
  void note(const store::Trial& trial);

  [[nodiscard]] const std::map<Id, Entry>& entries() const { return entries_; }
  [[nodiscard]] const Entry& at(Id variant) const { return entries_.at(variant); }
  /// A variant descends from itself.
  [[nodiscard]] bool descends(Id variant, Id ancestor) const;
  /// Those that are right and wanted, fastest first.
  [[nodiscard]] std::vector<const Entry*> ranking(
      const std::function<bool(const store::Variant&)>& wanted) const;

 private:
  void rescale_followers(Id variant, double factor);

  std::map<Id, Entry> entries_;
};

}  // namespace tw::tune
