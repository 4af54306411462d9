// fix n 4: builds a size in, as -D does. A call with another value is refused.
#include "steps/step.h"

namespace tw {

void steps::fix(Program& program, StepArguments& arguments) {
  const std::string size = arguments.word("a size");
  const int64_t value = arguments.number("its value", -kLargestSize, kLargestSize);
  try {
    program = specialize(program, {{size, value}});
  } catch (const Error& error) {
    const std::string reason = error.what();
    refuse(reason.ends_with('.') ? reason.substr(0, reason.size() - 1) : reason,
           "Name a size of the kernel, and a value that it can have");
  }
}

}  // namespace tw
