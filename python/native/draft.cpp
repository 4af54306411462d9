#include "draft.h"

#include "steps/interface.h"
#include "steps/refused_step.h"
#include "support/algorithm.h"

namespace tw::python {

Draft::Draft(const Builds& builds) : start_(builds.program()) {
  if (const std::optional<Source>& text = builds.choices().schedule.text) steps_ = parse_schedule(*text);
  program_ = apply_schedule(start_, steps_);
}

Draft Draft::then(const std::string& text) const {
  const Schedule more = parse_schedule({"steps", text});
  Draft next = *this;
  append(next.steps_, more);
  if (std::ranges::any_of(more, changes_interface)) {
    // Those take effect before all others.
    next.start_ = with_interface_of(start_, next.steps_);
    next.program_ = apply_schedule(next.start_, next.steps_);
    return next;
  }
  std::variant<Program, Refusal> result = try_schedule(std::move(next.program_), more);
  if (auto* refusal = std::get_if<Refusal>(&result)) {
    refusal->number += static_cast<int>(steps_.size());
    throw RefusedStep(std::move(*refusal));
  }
  next.program_ = std::get<Program>(std::move(result));
  return next;
}

}  // namespace tw::python
