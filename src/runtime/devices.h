// What this machine has, and the Target that a request means on it.
#pragma once

#include <optional>

#include "targets/target.h"

namespace tw {

/// Reads a --target and a --threads. With no text it gives NVIDIA's GPU, else AMD's, else the CPU. With no
/// machine in the text it gives this one's, or the tables' default if there is no such device. A named
/// machine keeps its features, and takes from the hardware, if that can run it, what only tunes: cache sizes,
/// the count of multiprocessors. So it succeeds for any machine in the tables, present or not.
/// A GPU's library is loaded only for its own back end, or to find the default.
Target resolve_target(const std::optional<std::string>& text = std::nullopt,
                      std::optional<int> threads = std::nullopt);

/// Throws an Error that says what is missing if this machine cannot run code for `target`. `build` asks too.
void require_runnable(const Target& target);

/// The processor's model name, or for a GPU the device's.
std::string device_name(const Target& target);

/// One entry of `tilewright devices`.
struct DeviceReport {
  std::string target;  // as --target spells it
  bool available = false;
  bool is_default = false;
  std::string description;           // "NVIDIA H100 80GB HBM3"; if not available, why not
  std::vector<std::string> details;  // "132 multiprocessors", "NVRTC 13.0 at ..."
  std::string remedy;                // how to get what is missing; may also be set when available
};

std::vector<DeviceReport> survey_devices();
std::string to_string(const std::vector<DeviceReport>& reports);

}  // namespace tw
