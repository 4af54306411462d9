// Checks and times variants of one kernel, beside the vendor library, on the same data.
#pragma once

#include "measure/checker.h"
#include "measure/peaks.h"
#include "measure/peer_call.h"
#include "session/call.h"
#include "session/variant.h"

namespace tw {

struct BenchRequest {
  Program program;  // unscheduled, with every size fixed
  Binding binding;  // inputs that it leaves out are made up
  Target target;
  std::vector<std::string> schedules;  // as `choose_schedule` reads them
  std::optional<int> rounds;
  bool is_checked = false;  // a checked build has to pass before each variant runs; it is not timed
  std::map<std::string, ScheduleChoice> read_already;  // of `schedules`
};

struct VariantResult {
  std::string schedule;
  /// Why it was refused, could not be built or run, or is wrong. Empty if all is well.
  std::string failure;
  std::optional<Verdict> verdict;
  /// Only of a right result, on real hardware.
  std::optional<Timing> timing;
  /// What its schedule does to the arithmetic, and so what it was held to.
  ErrorModel model;
  bool is_tuned = false;
  /// The kernel's, less those of the tiles that its schedule skips.
  Count operations;
};

struct BenchReport {
  Count operations;
  Count bytes;
  std::vector<VariantResult> variants;
  std::optional<Peaks> peaks;
  std::optional<PeerResult> peer;
  std::string why_no_peer;
  std::vector<std::string> warnings;
};

/// Each variant is checked both before and after it is timed. One that fails does not stop the others, unless
/// it leaves the GPU unusable: that, like unsuitable data, is an Error.
BenchReport bench(const BenchRequest& request);

}  // namespace tw
