// The Error that `apply_schedule` throws, for callers that want the parts of the refusal.
#pragma once

#include "steps/schedule.h"
#include "support/error.h"

namespace tw {

class RefusedStep : public Error {
 public:
  /// The message points into `source`, if the schedule came from one.
  explicit RefusedStep(Refusal why, const Source* source = nullptr)
      : Error(source != nullptr ? source->describe(why.step.origin, "error", why.message()) : why.message()),
        refusal(std::move(why)) {}

  Refusal refusal;
};

}  // namespace tw
