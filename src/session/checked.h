// Builds that report a subscript out of range, or a read of a temporary that was never written, as the
// interpreter does. lower/check_subscripts.h says how.
#pragma once

#include "session/variant.h"

namespace tw {

/// `kernel` is the unscheduled program that the variant was made from.
void add_checks(Variant& variant, const Program& kernel);

/// Whether the variant needs checks even unasked: on a real machine, if it may read a temporary that was
/// never written; in the interpreter or the simulator, if they might blame a bad subscript on a copy that a
/// step made.
bool needs_checks(const Variant& variant, const Program& kernel);

/// Of a variant with checks. Its calls wait for the device, and throw an Error with every array as it was.
std::unique_ptr<Executable> build_checked(Variant variant);

}  // namespace tw
