// ldmatrix, mma.sync and wgmma: where their elements are, in registers and behind descriptors.
//
// This follows the PTX ISA and shares nothing with lowering, so that a mistake there shows here. Each
// function does the work of a whole warp or warp group, whose threads have all stopped at the instruction.
#pragma once

#include "sim/monitor.h"

namespace tw::sim {

void load_fragments(Monitor& monitor, Team warp, const FragmentLoad& load);
/// By mma.sync for a warp, and by wgmma for a warp group.
void multiply(Monitor& monitor, Team team, const Product& product);

}  // namespace tw::sim
