// One JSON object each, as web/src/insight/types.ts describes them.
#pragma once

#include "insight/patterns.h"
#include "insight/profile.h"
#include "insight/statistics.h"

namespace tw::insight {

std::string to_json(const Statistics& statistics);
std::string to_json(const std::vector<AccessPattern>& patterns);
std::string to_json(const Profile& profile);

}  // namespace tw::insight
