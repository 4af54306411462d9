// Arguments and temporaries become the module's buffers.
#pragma once

#include "lower/passes.h"

namespace tw::lowering {

/// Fills the module's buffers and the sizes of its scratch memory. A ring's versions are a new first axis.
void lay_out_buffers(Context& context);

}  // namespace tw::lowering
