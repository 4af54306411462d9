// The second half of a trial: run, check and time. It may crash or hang, so it lives in a worker.
//
// A candidate is checked as `bench` checks it (poisoned outputs, guard bands, unchanged inputs, a tolerance
// for each element), then timed, and then checked again with other values at the same addresses. So it cannot
// pass by keeping a result from an earlier call. One that keeps a result for each set of values is faster
// than the roofline allows, and fails for that.
#pragma once

#include "measure/peaks.h"
#include "measure/peer_call.h"
#include "tune/messages.h"

namespace tw::tune {

class Examiner {
 public:
  /// Makes up the data and computes the reference. `announce` is told each time the work changes.
  Examiner(const Problem& problem, std::function<void(Phase)> announce);

  /// The more a candidate looks like beating its rival, the more samples it gets. It has no knobs.
  Result examine(const Order& order);
  Standings compare(const Comparison& comparison);

 private:
  struct Entrant {
    std::shared_ptr<Executable> executable;
    ErrorModel model;
    std::optional<Program> scheduled;  // unless it is source
  };

  [[nodiscard]] Entrant load(const Candidate& candidate) const;
  void load_rival(const std::string& schedule);
  [[nodiscard]] Work call_of(const Entrant& entrant) const;
  /// Gives the seconds that the call took. Throws an Error if the result is wrong.
  double check(const Entrant& entrant, bool was_timed);
  /// Appends to the samples of each.
  void sample(const std::vector<Work>& calls, int rounds, const std::vector<std::vector<double>*>& samples);
  void race(const Entrant& entrant, bool has_rival, Result& result);
  void check_speed(const Entrant& entrant, double seconds, double trusted_seconds);
  Peer meet_peer();

  Program program_;
  Target target_;
  DeviceScope device_{target_};
  BoundInputs inputs_;
  std::function<void(Phase)> announce_;
  Stopwatch stopwatch_;
  Trial trial_;
  std::optional<Entrant> rival_;
  std::string rival_schedule_;
  Peaks peaks_;
  std::optional<PeerResult> peer_;
  std::optional<PeerCall> peer_call_;
};

}  // namespace tw::tune
