// What the times of one setting are set against: the kernel's work, the machine's peaks and the peer library.
// A study keeps them with its root, so that they can be shown on any other machine.
#pragma once

#include "measure/peaks.h"
#include "store/study.h"

namespace tw::server {

struct Yardstick {
  /// Each is 0 where it is not known.
  double operations = 0;
  Peaks peaks;
  double roofline_seconds = 0;
  double tensor_roofline_seconds = 0;  // for a variant that uses tensor cores
  double peer_seconds = 0;
  std::string peer;
  std::string why_no_peer;

  /// The known ones, by their names in a study.
  [[nodiscard]] store::Statistics figures() const;
  static Yardstick from(const store::Statistics& figures);
};

/// The peer is the tuner's, if the workbench has timed none.
Yardstick read_yardstick(store::Study& study, store::Id setting);
void write_yardstick(store::Study& study, store::Id setting, const Yardstick& yardstick);

}  // namespace tw::server
