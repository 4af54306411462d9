// A SourceMark carries the origin of its instruction. So a copy of the module is printed in which each origin
// is the instruction's own number. Lets, bounds and conditions have no origin, and are matched in order.
#include "insight/source_lines.h"

#include "codegen/codegen.h"
#include "support/algorithm.h"

namespace tw::insight {
namespace {

using Numbers = std::map<const Instruction*, int>;

/// Counts from 1, in the order of the text. Gives instructions with no origin negative numbers.
void number_instructions(const Block& block, Block& copy, Numbers& numbers) {
  for (size_t i = 0; i < block.size(); ++i) {
    int& number = numbers[&block[i]];
    number = -static_cast<int>(numbers.size());
    std::visit(
        [&](auto& content) {
          if constexpr (requires { content.origin.line; }) content.origin.line = number = -number;
        },
        copy[i].content);
    if (const auto* loop = block[i].as<For>())
      number_instructions(loop->body, copy[i].as<For>()->body, numbers);
    if (const auto* branch = block[i].as<If>()) {
      number_instructions(branch->then, copy[i].as<If>()->then, numbers);
      number_instructions(branch->otherwise, copy[i].as<If>()->otherwise, numbers);
    }
  }
}

}  // namespace

std::vector<std::vector<int>> source_lines_of(const Subject& subject) {
  const Module& module = subject.module();
  Module numbered = module;
  Numbers numbers;
  for (size_t i = 0; i < module.kernels.size(); ++i)
    number_instructions(module.kernels[i].body, numbered.kernels[i].body, numbers);
  number_instructions(module.host, numbered.host, numbers);

  // By number, which is 0 for all that have no origin, and by buffer.
  std::map<std::pair<int, std::string>, std::vector<int>> lines;
  for (const SourceMark& mark : emit_source(numbered, subject.target()).marks) {
    if (mark.kind != SourceMark::Kind::Loop) append_unique(lines[{mark.origin.line, mark.name}], mark.line);
  }
  const std::vector<census::Access>& accesses = subject.census().accesses;
  std::map<std::string, std::set<int>> readers_with_no_origin;
  for (const census::Access& access : accesses) {
    const int number = numbers.at(access.instruction);
    if (number < 0) readers_with_no_origin[access.cell->name].insert(-number);
  }

  std::vector<std::vector<int>> result;
  for (const census::Access& access : accesses) {
    const int number = numbers.at(access.instruction);
    std::vector<int> found = lines[{std::max(number, 0), access.cell->name}];
    const std::set<int>& readers = readers_with_no_origin[access.cell->name];
    if (number < 0 && readers.size() == found.size())
      found = {found[std::distance(readers.begin(), readers.find(-number))]};
    result.push_back(std::move(found));
  }
  return result;
}

}  // namespace tw::insight
