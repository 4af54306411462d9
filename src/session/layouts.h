// Calls whose arguments have layouts (ir/layout.h).
#pragma once

#include "session/call.h"

namespace tw {

/// Gives values to the sizes that only strides use: those that the arrays at hand have, or else the least.
void settle_strides(const Signature& signature, const std::map<std::string, ArrayView>& arrays,
                    SizeValues& sizes);

/// Whether the kernel can use the array where it is.
bool lies_as_declared(const ArrayArgument& argument, const ArrayView& array, const SizeValues& sizes);

/// Replaces each of the dense row-major `arrays` that has a layout by its storage, and points the binding at
/// it.
void store_as_declared(const Signature& signature, std::map<std::string, HostArray>& arrays,
                       Binding& binding);

/// The inverse, for the arrays that are written.
void restore_row_major(const Signature& signature, std::map<std::string, HostArray>& arrays,
                       const Binding& binding);

}  // namespace tw
