// Which results need no zeros beforehand.
#pragma once

#include "ir/program.h"

namespace tw {

/// Whether it is proved that, at all sizes, `program` writes each stored element of `array` and reads none.
bool overwrites_all_of(const Program& program, const ArrayArgument& array);

}  // namespace tw
