// A copy by TMA, as instructions: a tensor map, and one box for each panel of the buffer.
//
// The blocks of a cluster that would load the same tile each load a part of it for all. A tile that leaves is
// sent by each warp for itself if every row is one warp's, which spares the block a barrier.
#pragma once

#include "lower/passes.h"

namespace tw::lowering {

/// Whether boxes can cover the buffer, in each version of its ring.
bool fits_boxes(const Temporary& temporary);

struct TensorCopyCode {
  TensorMap map;
  Block block;  // loads name no signal yet, and stores are neither fenced nor waited for
};

/// `around` are the loops around the copy, and new names avoid `taken`.
TensorCopyCode make_tensor_copy(const Context& context, const std::string& buffer, const Statement& copy,
                                const Nest& around, const std::set<std::string>& taken);

}  // namespace tw::lowering
