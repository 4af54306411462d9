// Picks the winner. The fastest of hundreds of short timings is partly just the luckiest, so:
//
//   1. The few fastest proposals are timed again, in turns. The best of them is the champion.
//   2. The champion, `auto`, the recipe and the peer are timed afresh, in turns. All reported figures
//      come from here, and `auto` stays the winner unless another is clearly faster.
#pragma once

#include "measure/stopwatch.h"
#include "tune/lab.h"
#include "tune/ledger.h"

namespace tw::tune {

struct Finalist {
  store::Variant variant;
  Timing timing;
  double speedup = 1;  // over the recipe
  std::optional<double> peer_ratio;
};

struct Podium {
  Finalist recipe;
  Finalist winner;  // always a schedule
  std::optional<Finalist> champion;
  Peer peer;
  /// If not, for lack of time or since the worker failed, the figures are the search's and `auto` has won.
  bool was_retimed = false;
};

struct Field {
  Id recipe = 0;
  Id automatic = 0;
  std::vector<const Entry*> proposals;  // fastest first
  /// What a trial of the recipe took, from loading to its last check.
  double trial_seconds = 0;
};

/// How long the finals should take, after a search of this length.
double seconds_for_finals(const History& history, const Field& field, double search_seconds);

/// `deadline` is by `now()`.
Podium hold_finals(Lab& lab, Ledger& ledger, const Field& field, double deadline,
                   const std::function<bool()>& wants_stop);

}  // namespace tw::tune
