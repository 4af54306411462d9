#include "server/yardstick.h"

namespace tw::server {
namespace {

constexpr const char* kPeerNote = "peer";
constexpr const char* kNoPeerNote = "why_no_peer";

std::map<std::string, double*> figures_in(Yardstick& yardstick) {
  return {{"operations", &yardstick.operations},
          {"peak_flops", &yardstick.peaks.flops},
          {"peak_bytes_per_second", &yardstick.peaks.bytes_per_second},
          {"roofline_seconds", &yardstick.roofline_seconds},
          {"tensor_roofline_seconds", &yardstick.tensor_roofline_seconds},
          {"peer_seconds", &yardstick.peer_seconds}};
}

}  // namespace

store::Statistics Yardstick::figures() const {
  Yardstick copy = *this;
  store::Statistics known;
  for (const auto& [name, value] : figures_in(copy)) {
    if (*value > 0) known[name] = *value;
  }
  return known;
}

Yardstick Yardstick::from(const store::Statistics& figures) {
  Yardstick yardstick;
  for (const auto& [name, value] : figures_in(yardstick)) {
    if (figures.contains(name)) *value = figures.at(name);
  }
  return yardstick;
}

Yardstick read_yardstick(store::Study& study, store::Id setting) {
  Yardstick yardstick = Yardstick::from(study.statistics(store::Study::kRoot, setting));
  yardstick.peer = study.note(store::Study::kRoot, setting, kPeerNote);
  yardstick.why_no_peer = study.note(store::Study::kRoot, setting, kNoPeerNote);
  if (yardstick.peer_seconds > 0) return yardstick;
  for (const store::Run& run : study.runs()) {
    if (run.setting != setting || !run.peer_seconds) continue;
    yardstick.peer = run.peer;
    yardstick.peer_seconds = *run.peer_seconds;
  }
  return yardstick;
}

void write_yardstick(store::Study& study, store::Id setting, const Yardstick& yardstick) {
  study.transaction([&] {
    study.set_statistics(store::Study::kRoot, setting, yardstick.figures());
    if (!yardstick.peer.empty()) study.set_note(store::Study::kRoot, setting, kPeerNote, yardstick.peer);
    if (!yardstick.why_no_peer.empty())
      study.set_note(store::Study::kRoot, setting, kNoPeerNote, yardstick.why_no_peer);
  });
}

}  // namespace tw::server
