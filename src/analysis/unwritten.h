// Can a read find an element of a temporary that nothing has written yet?
#pragma once

#include "ir/tree.h"

namespace tw {

/// False if it is proved that, where `facts` hold, `cell` is written before `reader` runs. `sites` are all
/// the program's statements, and none is a reduction.
bool may_be_unwritten(const Program& program, const std::vector<Site>& sites, const Site& reader,
                      const Expr& cell, const std::vector<Expr>& facts);

}  // namespace tw
