#include "frontend/kernel.h"

#include <algorithm>

#include "support/text.h"

namespace tw::frontend {

void visit_reads(const Instruction& instruction, const std::function<void(const Syntax&)>& visitor) {
  for (const Syntax& condition : instruction.options.conditions) visit(condition, visitor);
  for (const Syntax& subscript : instruction.target.operands) visit(subscript, visitor);
  visit(instruction.value, visitor);
}

std::string NameSupply::fresh(const std::string& wanted) {
  int& number = last_numbers_.try_emplace(wanted, 1).first->second;
  std::string name = wanted;
  while (!reserve(name)) name = fmt::format("{}_{}", wanted, ++number);
  return name;
}

std::vector<std::string> Kernel::names_with(Role role) const {
  std::vector<std::string> found;
  for (const auto& [name, symbol] : symbols) {
    if (symbol.role == role) found.push_back(name);
  }
  std::ranges::stable_sort(found, {}, [&](const std::string& name) {
    const Position at = symbols.at(name).at;
    return std::pair(at.line, at.column);
  });
  return found;
}

bool Kernel::is(Role role, const std::string& name) const {
  const auto found = symbols.find(name);
  return found != symbols.end() && found->second.role == role;
}

void Kernel::require_iname(const Word& name) const {
  if (is(Role::Iname, name.text)) return;
  refuse(name.at, "no domain defines the iname `{}`.{}", name.text,
         did_you_mean(name.text, names_with(Role::Iname)));
}

const Domain& Kernel::domain_of(const std::string& iname) const {
  return domains[symbols.at(iname).domain];
}

}  // namespace tw::frontend
