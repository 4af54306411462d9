// The reference: runs a loop tree one statement at a time, exactly as written, ignoring all marks.
#pragma once

#include "ir/program.h"

namespace tw {

/// Arrays are in host memory. Throws an Error, naming the statement, the iteration and the element, for a
/// subscript out of bounds or a read of a temporary's element that was never written.
void interpret(const Program& program, const Arguments& arguments);

}  // namespace tw
