// storage t shared: only says where a temporary lives. Whether it fits there is for lowering to say.
#include "steps/edit.h"

namespace tw {

void steps::storage(Program& program, StepArguments& arguments) {
  const std::string name = arguments.temporary();
  const std::optional<Memory> memory = arguments.memory();
  if (!memory) arguments.refuse_usage("the kind of memory is missing");
  Temporary temporary = program.temporaries.at(name);
  temporary.memory = *memory;
  temporary.padding = arguments.option("pad", temporary.padding, 0, kMostPadding);
  temporary.swizzle = arguments.swizzle(temporary);
  add_temporary(program, name, std::move(temporary), nullptr);
}

}  // namespace tw
