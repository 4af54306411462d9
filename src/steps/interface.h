// The steps that change how a kernel is called: `fix` and `layout`. A call is bound before its kernel is
// scheduled, so they are applied beforehand too. Applying one again changes nothing.
#pragma once

#include "steps/schedule.h"

namespace tw {

bool changes_interface(const Step& step);

/// Applies those steps alone. Throws a refusal as `apply_schedule` does.
Program with_interface_of(Program program, const Schedule& schedule, const Source* source = nullptr);

}  // namespace tw
