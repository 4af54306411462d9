#include "cli/json.h"

namespace tw::cli {

int devices_command(const Options& options) {
  const std::vector<DeviceReport> devices = survey_devices();
  print(options.json ? devices_json(devices) : to_string(devices));
  return kSuccess;
}

}  // namespace tw::cli
