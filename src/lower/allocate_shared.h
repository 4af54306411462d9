// The room that shared temporaries take.
#pragma once

#include "ir/program.h"

namespace tw::lowering {

/// With its padding and all versions of its ring, rounded up to the alignment of buffers.
int64_t shared_bytes(const Program& program, const std::string& name);

}  // namespace tw::lowering
