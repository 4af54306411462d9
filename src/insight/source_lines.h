#pragma once

#include "insight/subject.h"

namespace tw::insight {

/// For each access of the census, the lines of `emit_source`'s text that make it.
std::vector<std::vector<int>> source_lines_of(const Subject& subject);

}  // namespace tw::insight
