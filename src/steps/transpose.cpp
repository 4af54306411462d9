// transpose t: the last two axes of a temporary trade places in its shape and in every access.
#include "steps/edit.h"

namespace tw {

void steps::transpose(Program& program, StepArguments& arguments) {
  const auto swapped = [](std::vector<Expr> axes) {
    std::swap(axes.back(), axes[axes.size() - 2]);
    return axes;
  };
  do {
    const std::string name = arguments.temporary();
    Temporary& temporary = program.temporaries.at(name);
    if (temporary.shape.size() < 2) refuse(name + " has fewer than two axes", "Leave it out");
    if (temporary.swizzle != 0 || temporary.by_tma)
      refuse(name + " has a swizzle or is copied by TMA, which depend on its layout", "Transpose it first");
    temporary.shape = swapped(temporary.shape);
    change_accesses(program.body, name,
                    [&](const Expr& cell) { return load(name, cell->type, swapped(cell->operands)); });
  } while (!arguments.empty());
}

}  // namespace tw
