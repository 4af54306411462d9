// The room that shared temporaries take.
#pragma once

#include "lower/passes.h"

namespace tw::lowering {

/// With its padding and all versions of its ring, rounded up to the alignment of buffers.
int64_t shared_bytes(const Program& program, const std::string& name);

/// Whether both are shared temporaries, and their places overlap.
bool share_bytes(const Context& context, const std::string& a, const std::string& b);

}  // namespace tw::lowering
