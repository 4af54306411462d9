// Lets a caller whose arrays are in the host's memory use any target.
#pragma once

#include "runtime/executable.h"

namespace tw {

/// Where the target runs on a device, each call of the result copies the arrays there, waits for the work,
/// and copies back those that are written. Otherwise it is `executable` itself.
std::unique_ptr<Executable> on_host_arrays(std::unique_ptr<Executable> executable, const Signature& signature,
                                           const Target& target);

}  // namespace tw
