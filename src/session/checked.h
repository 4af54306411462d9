// Builds that report a subscript out of range, or a read of a temporary that was never written, as the
// interpreter does. lower/check_subscripts.h says how.
#pragma once

#include "session/variant.h"

namespace tw {

/// `kernel` is the unscheduled program that the variant was made from.
void add_checks(Variant& variant, const Program& kernel);

/// Whether only the data can tell that each element of a temporary is written before it is read.
bool may_read_unwritten(const Program& kernel);

/// Of a variant with checks. Its calls wait for the device, and throw an Error with every array as it was.
std::unique_ptr<Executable> build_checked(Variant variant);

}  // namespace tw
