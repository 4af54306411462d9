#include "frontend/order.h"

#include <fnmatch.h>

#include "support/algorithm.h"
#include "support/text.h"

namespace tw::frontend {
namespace {

constexpr size_t kWordBits = 64;

[[noreturn]] void refuse_cycle(const Kernel& kernel, const std::vector<size_t>& cycle) {
  constexpr size_t kMostShown = 8;
  std::vector<std::string> links;
  bool has_automatic_link = false;
  for (size_t i = 0; i < std::min(cycle.size(), kMostShown); ++i) {
    const Instruction& later = kernel.instructions[cycle[i]];
    const Instruction& earlier = kernel.instructions[cycle[(i + 1) % cycle.size()]];
    const Symbol& written = kernel.symbols.at(earlier.target.text);
    const bool is_automatic = !later.options.only_listed_dependencies && written.writers.size() == 1 &&
                              contains(written.readers, cycle[i]);
    links.push_back(fmt::format("line {} runs after line {}", later.at().line, earlier.at().line));
    if (is_automatic) links.back() += fmt::format(" (the only writer of `{}`)", earlier.target.text);
    has_automatic_link = has_automatic_link || is_automatic;
  }
  if (cycle.size() > kMostShown) links.emplace_back("so on");
  refuse(kernel.instructions[cycle.front()].at(), "the dependencies form a cycle: {}.{}",
         listing(links, "and"),
         has_automatic_link ? " To read a variable's old value, give the reader `{dep=*}`." : "");
}

}  // namespace

Order::Order(const Kernel& kernel) {
  assign_ids(kernel);
  find_dependencies(kernel);
  Traversal traversal = traverse(dependencies_);
  if (!traversal.cycle.empty()) refuse_cycle(kernel, traversal.cycle);
  sequence_ = std::move(traversal.order);
  find_ancestors();
}

bool Order::runs_after(size_t later, size_t earlier) const {
  return later == earlier || (ancestors_[later][earlier / kWordBits] >> (earlier % kWordBits) & 1) != 0;
}

bool Order::may_race(size_t a, size_t b) const {
  return may_race_.contains(std::minmax(a, b));
}

void Order::assign_ids(const Kernel& kernel) {
  NameSupply supply;
  for (const Instruction& instruction : kernel.instructions) {
    const std::optional<Word>& id = instruction.options.id;
    if (id && !supply.reserve(id->text))
      refuse(id->at, "another statement already has the id `{}`", id->text);
  }
  for (const Instruction& instruction : kernel.instructions) {
    const Options& options = instruction.options;
    const std::string& stem = options.id_prefix.empty() ? instruction.target.text : options.id_prefix;
    ids_.push_back(options.id ? options.id->text : supply.fresh(stem));
    if (options.id || !options.id_prefix.empty()) named_.emplace(ids_.back(), ids_.size() - 1);
  }
}

std::vector<size_t> Order::matching(const Kernel& kernel, const Word& glob) const {
  if (const auto exact = named_.find(glob.text); exact != named_.end()) return {exact->second};
  std::vector<size_t> matches;
  for (const auto& [id, instruction] : named_) {
    if (fnmatch(glob.text.c_str(), id.c_str(), 0) == 0) matches.push_back(instruction);
  }
  if (!matches.empty()) return matches;

  std::vector<std::string> known;
  known.reserve(named_.size());
  for (const auto& [id, instruction] : named_) known.push_back(id);
  std::string hint = did_you_mean(glob.text, known);
  if (const auto unnamed = std::ranges::find(ids_, glob.text); unnamed != ids_.end()) {
    hint = fmt::format(" Add `{{id={}}}` to line {}.", glob.text,
                       kernel.instructions[unnamed - ids_.begin()].at().line);
  }
  refuse(glob.at, "no statement has an id that matches `{}`.{}", glob.text, hint);
}

void Order::find_dependencies(const Kernel& kernel) {
  dependencies_.resize(kernel.instructions.size());
  for (const auto& [name, symbol] : kernel.symbols) {
    if (symbol.writers.size() != 1) continue;
    for (const size_t reader : symbol.readers) {
      if (!kernel.instructions[reader].options.only_listed_dependencies)
        append(dependencies_[reader], symbol.writers);
    }
  }
  for (size_t i = 0; i < dependencies_.size(); ++i) {
    const Instruction& instruction = kernel.instructions[i];
    std::vector<size_t>& found = dependencies_[i];
    for (const Word& glob : instruction.options.dependencies) append(found, matching(kernel, glob));
    for (const std::string& bound : instruction.bounds) append(found, kernel.symbols.at(bound).writers);
    std::erase(found, i);
    std::ranges::sort(found);
    found.erase(std::unique(found.begin(), found.end()), found.end());
    for (const Word& glob : instruction.options.may_race_with) {
      for (const size_t other : matching(kernel, glob)) may_race_.insert(std::minmax(i, other));
    }
  }
}

void Order::find_ancestors() {
  ancestors_.assign(sequence_.size(), std::vector<uint64_t>(sequence_.size() / kWordBits + 1));
  for (const size_t instruction : sequence_) {
    std::vector<uint64_t>& bits = ancestors_[instruction];
    for (const size_t earlier : dependencies_[instruction]) {
      std::ranges::transform(bits, ancestors_[earlier], bits.begin(), std::bit_or());
      bits[earlier / kWordBits] |= uint64_t{1} << (earlier % kWordBits);
    }
  }
}

}  // namespace tw::frontend
