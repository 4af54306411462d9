// The life of a worker process, `tilewright worker`.
#pragma once

namespace tw::tune {

/// Answers what comes on Channel::kWorkerDescriptor until the tuner goes. Throws an Error if no tuner is
/// there.
void serve_as_worker();

}  // namespace tw::tune
