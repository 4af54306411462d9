// fission i:   for i: {A; B}   becomes   for i: A;  for i: B
//
// Wrong only if B in one iteration conflicts with A in a later one. A local that both halves use gains an
// axis for the loop.
#include "steps/edit.h"

namespace tw {
namespace {

size_t count_loops(const Program& program) {
  size_t count = 0;
  for_each_loop(program.body, [&](const Loop&, const Nest&) { ++count; });
  return count;
}

void cut_after(Program& program, const std::string& statement, size_t outermost) {
  for (size_t depth = site_of(program, statement).loops.size(); depth-- > outermost;) {
    cut_loop(program, {statement, depth}, place_of(program, {statement, depth + 1}).index + 1);
  }
}

}  // namespace

void steps::fission(Program& program, StepArguments& arguments) {
  const std::vector<Path> paths = arguments.loops();
  const std::string name = place_of(program, paths.front()).loop().name;
  const size_t loops_before = count_loops(program);
  if (arguments.accept("after")) {
    const std::string statement = arguments.statement();
    const auto depth = site_of(program, statement).depth_of(name);
    if (!depth)
      refuse(fmt::format("statement {} is not inside loop {}", statement, name), "Name one that is");
    cut_after(program, statement, *depth);
  } else {
    for (const Path& path : paths) {
      std::vector<std::string> statements;
      for (const Site& site : sites_in(place_of(program, path).node()))
        statements.push_back(site.statement->id);
      for (const std::string& statement : statements) cut_after(program, statement, path.depth);
    }
  }
  if (count_loops(program) == loops_before)
    refuse(fmt::format("loop {} has nothing to part there", name), "Leave this step out");
}

}  // namespace tw
