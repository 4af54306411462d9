#include "frontend/duplicates.h"

#include "support/algorithm.h"

namespace tw::frontend {
namespace {

void rename(std::string& name, const Substitution& new_names) {
  if (const auto found = new_names.find(name); found != new_names.end()) name = found->second->name;
}

void rename(Syntax& node, const Substitution& new_names) {
  if (node.is_bare_name()) rename(node.text, new_names);
  for (Syntax& operand : node.operands) rename(operand, new_names);
}

void rename(Instruction& instruction, const Substitution& new_names) {
  rename(instruction.target, new_names);
  rename(instruction.value, new_names);
  for (Syntax& condition : instruction.options.conditions) rename(condition, new_names);
  for (Word& iname : instruction.options.blocks) rename(iname.text, new_names);
  for (Word& iname : instruction.options.inames) rename(iname.text, new_names);
}

size_t find_domain(const std::vector<Domain>& domains, const Word& iname) {
  for (size_t i = 0; i < domains.size(); ++i) {
    if (std::ranges::count(domains[i].inames, iname.text, &Word::text) > 0) return i;
  }
  refuse(iname.at, "no domain defines the iname `{}`", iname.text);
}

}  // namespace

void duplicate_inames(Kernel& kernel) {
  const std::vector<Domain> written = kernel.domains;
  for (Instruction& instruction : kernel.instructions) {
    Substitution new_names;
    std::set<size_t> domains;
    for (const auto& [iname, new_name] : instruction.options.duplicates) {
      const size_t domain = find_domain(written, iname);
      const Word copy = new_name ? *new_name : Word{kernel.names.fresh(iname.text), iname.at};
      kernel.domains[domain].inames.push_back(copy);
      new_names[iname.text] = var(copy.text);
      domains.insert(domain);
    }
    for (const size_t domain : domains) {
      for (const Expr& constraint : written[domain].constraints.exprs) {
        const Expr copy = substitute(constraint, new_names);
        if (copy != constraint) kernel.domains[domain].constraints.exprs.push_back(copy);
      }
    }
    if (!new_names.empty()) rename(instruction, new_names);
  }
}

}  // namespace tw::frontend
