// The three parts of `trim`. Each says whether it changed anything.
#pragma once

#include "steps/edit.h"

namespace tw {

/// Narrows the loop at `path` to the iterations that its masks and guards leave something to do. If a mask is
/// in vain, sets `obstacle` to the reason.
bool skip_idle_tiles(Program& program, const Path& path, std::string& obstacle);

/// Parts each masked tile into its values, and a mask that is applied only where the tile crosses an edge.
bool mask_only_edges(Program& program, const Path& path);

/// Lets the tiles in and beside the loop have whole rows where a ragged edge cuts them short.
bool pad_rows(Program& program, const Path& path);

/// `expr` with 0 for each load that `facts` do not make safe at `site`. It is safe where `guard` holds.
Expr with_safe_loads(const Program& program, const Site& site, const Expr& expr,
                     const std::vector<Expr>& facts, const Expr& guard);

}  // namespace tw
