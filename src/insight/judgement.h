// Says in words what an access pattern costs, and what would help.
#pragma once

#include "insight/patterns.h"

namespace tw::insight {

/// `pattern` is that of `access`, and complete but for its judgement.
Judgement judge(const AccessPattern& pattern, const census::Access& access, const Subject& subject);

}  // namespace tw::insight
