#include "queues/simulate/constants.h"

#include <algorithm>
#include <array>

namespace tw::queues::simulate {

std::string ConstantRow::field() const {
  std::string text(name);
  std::ranges::replace(text, '-', '_');
  return text;
}

std::span<const ConstantRow> constant_rows() {
  static constexpr std::array<ConstantRow, 6> kRows{{
      {"time-slice", &Constants::time_slice, Vendor::Nvidia, "a process's longest turn",
       "reported for cards older than Hopper"},
      {"idle-switch", &Constants::idle_switch, Vendor::Nvidia,
       "the switch from a process that has no more work", "unpublished"},
      {"preempting-switch", &Constants::preempting_switch, Vendor::Nvidia,
       "the switch from a process that fills the device", "unpublished"},
      {"quantum", &Constants::quantum, Vendor::Amd, "a turn, when queues or processes do not fit",
       "the driver writes 10, and its unit is unpublished"},
      {"remap", &Constants::remap, Vendor::Amd, "loading the next turn's queues", "unpublished"},
      {"rebuild", &Constants::rebuild, Vendor::Amd, "creating or destroying a queue", "unpublished"},
  }};
  return kRows;
}

}  // namespace tw::queues::simulate
