#include "frontend/types.h"

#include <utility>

#include "frontend/graph.h"
#include "frontend/promotion.h"

namespace tw::frontend {
namespace {

/// The untyped variables that reach a subscript, a bound or an operator such as `//`.
std::set<std::string> find_integers(const Kernel& kernel) {
  std::set<std::string> integers;
  std::vector<std::string> pending;
  const auto require = [&](const std::string& name) {
    if (!kernel.symbols.at(name).type && integers.insert(name).second) pending.push_back(name);
  };
  const auto require_sources = [&](const Syntax& node) {
    visit_integer_sources(node, [&](const Syntax& source) { require(source.text); });
  };
  const auto search = [&](const Syntax& node) {
    if (node.kind != Syntax::Kind::Variable && !needs_integers(node)) return;
    for (const Syntax& operand : node.operands) require_sources(operand);
  };
  for (const Instruction& instruction : kernel.instructions) {
    search(instruction.target);
    visit_reads(instruction, search);
    for (const std::string& bound : instruction.bounds) require(bound);
  }
  while (!pending.empty()) {
    const Symbol& symbol = kernel.symbols.at(pending.back());
    pending.pop_back();
    for (const size_t writer : symbol.writers) require_sources(kernel.instructions[writer].value);
  }
  return integers;
}

/// Says whether the type changed.
bool widen(Kernel& kernel, Symbol& symbol) {
  // All writers see the same old type: after `acc = 0` alone, `acc/2` would be taken for f64.
  std::optional<Type> type = symbol.type;
  for (const size_t writer : symbol.writers) {
    Syntax& value = kernel.instructions[writer].value;
    annotate(value, kernel.symbols);
    const Type assigned = storable(value.typing.type);
    if (value.typing.is_known()) type = promote(type.value_or(assigned), assigned);
  }
  return std::exchange(symbol.type, type) != type;
}

/// Widens the `open` variables until nothing changes. A variable is settled before its readers see it.
void infer_written(Kernel& kernel, const std::vector<std::string>& open) {
  std::map<std::string, size_t> numbers;
  for (const std::string& name : open) numbers.emplace(name, numbers.size());
  Graph sources(open.size());
  Graph users(open.size());
  for (size_t source = 0; source < open.size(); ++source) {
    for (const size_t reader : kernel.symbols.at(open[source]).readers) {
      const auto user = numbers.find(kernel.instructions[reader].target.text);
      if (user == numbers.end()) continue;
      sources[user->second].push_back(source);
      users[source].push_back(user->second);
    }
  }
  const std::vector<size_t> order = traverse(sources).order;
  std::vector<size_t> turns(order.size());
  for (size_t turn = 0; turn < order.size(); ++turn) turns[order[turn]] = turn;
  std::set<size_t> pending(turns.begin(), turns.end());
  while (!pending.empty()) {
    const size_t variable = order[pending.extract(pending.begin()).value()];
    if (!widen(kernel, kernel.symbols.at(open[variable]))) continue;
    for (const size_t user : users[variable]) pending.insert(turns[user]);
  }
}

}  // namespace

void infer_types(Kernel& kernel, const std::map<std::string, Type>& data_types) {
  for (auto& [name, symbol] : kernel.symbols) {
    if (symbol.role == Role::Iname || symbol.role == Role::Size) symbol.type = Type::Index;
    const auto data = data_types.find(name);
    if (!symbol.type && symbol.role != Role::Temporary && data != data_types.end())
      symbol.type = data->second;
  }
  const std::set<std::string> integers = find_integers(kernel);
  std::vector<std::string> open;
  for (auto& [name, symbol] : kernel.symbols) {
    if (symbol.type) continue;
    const bool is_input = symbol.role != Role::Temporary && !symbol.readers.empty();
    if (is_input) symbol.type = integers.contains(name) ? Type::I32 : Type::F32;
    if (!symbol.writers.empty()) open.push_back(name);
  }
  infer_written(kernel, open);

  for (const Instruction& instruction : kernel.instructions) {
    if (kernel.symbols.at(instruction.target.text).type) continue;
    refuse(instruction.at(), "`{}` is computed only from values that nothing initialises",
           instruction.target.text);
  }
  for (Instruction& instruction : kernel.instructions) {
    annotate(instruction.target, kernel.symbols);
    annotate(instruction.value, kernel.symbols);
    for (Syntax& condition : instruction.options.conditions) annotate(condition, kernel.symbols);
  }
}

}  // namespace tw::frontend
