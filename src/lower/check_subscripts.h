// A checked build: the inspector runs first, and the scheduled kernel only if that finds nothing. So no
// memory is harmed, a fault is told in the terms of the kernel's text, and no schedule has to allow for the
// checks.
#pragma once

#include <span>

#include "lower/inspector.h"
#include "lower/lower.h"

namespace tw {

/// The module's last array is the inspector's record.
Module lower_checked(const Inspector& inspector, Program scheduled, const Target& target,
                     const LowerOptions& options);

/// The same as one tree, for the interpreter.
Program join_checked(const Inspector& inspector, Program scheduled);

/// In the interpreter's words. Empty if the record shows no fault.
std::string describe_fault(const Inspector& inspector, std::span<const int64_t> record,
                           const std::map<std::string, int64_t>& sizes);

/// How to read the record, as a comment for standalone source.
std::string explain_record(const Inspector& inspector);

}  // namespace tw
