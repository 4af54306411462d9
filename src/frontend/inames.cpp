#include "frontend/inames.h"

#include "frontend/graph.h"
#include "support/algorithm.h"

namespace tw::frontend {
namespace {

using Inames = std::set<std::string>;
using InamePair = std::pair<std::string, std::string>;

[[noreturn]] void refuse_depth(Position at) {
  refuse(at, "this is inside more than {} loops", kMostLoops);
}

/// Adds the inames that `node` mentions outside a reduction over them.
void collect_free(const Kernel& kernel, const Syntax& node, Inames& found) {
  if (node.kind == Syntax::Kind::Reduction) {
    Inames inner;
    collect_free(kernel, node.operands.back(), inner);
    for (const std::string& iname : node.reduced_inames()) inner.erase(iname);
    found.merge(inner);
    return;
  }
  if (node.is_bare_name() && kernel.is(Role::Iname, node.text)) found.insert(node.text);
  for (const Syntax& operand : node.operands) collect_free(kernel, operand, found);
}

/// Spreads inames from writers to readers. Each pair of an instruction and an iname is handled once.
class Inference {
 public:
  explicit Inference(Kernel& kernel) : kernel_(kernel), states_(kernel.instructions.size()) {}

  std::vector<Inames> run() {
    for (size_t i = 0; i < states_.size(); ++i) seed(i);
    while (!pending_.empty()) {
      const auto [instruction, iname] = pending_.back();
      pending_.pop_back();
      spread(instruction, iname);
    }
    std::vector<Inames> inames;
    inames.reserve(states_.size());
    for (State& state : states_) inames.push_back(std::move(state.inames));
    return inames;
  }

 private:
  struct State {
    Inames inames;
    Inames in_target;
    Inames reduced;
    std::vector<size_t> followers;  // the instructions with a loop that this one's target bounds
  };

  void seed(size_t number) {
    const Instruction& instruction = kernel_.instructions[number];
    State& state = states_[number];
    collect_free(kernel_, instruction.target, state.in_target);
    Inames stated = state.in_target;
    collect_free(kernel_, instruction.value, stated);
    for (const Syntax& condition : instruction.options.conditions) collect_free(kernel_, condition, stated);
    for (const Word& iname : concat(instruction.options.blocks, instruction.options.inames))
      stated.insert(iname.text);
    for (const std::string& iname : stated) add(number, iname);

    visit_reads(instruction, [&](const Syntax& node) {
      if (node.kind != Syntax::Kind::Reduction) return;
      for (const std::string& iname : node.reduced_inames()) state.reduced.insert(iname);
    });
    for (const std::string& iname : state.reduced) enter_domain(number, iname);
  }

  void add(size_t instruction, const std::string& iname) {
    Inames& inames = states_[instruction].inames;
    if (inames.insert(iname).second) pending_.emplace_back(instruction, iname);
    if (inames.size() > kMostLoops) refuse_depth(kernel_.instructions[instruction].at());
  }

  void infer(size_t instruction, const std::string& iname) {
    if (!states_[instruction].reduced.contains(iname)) add(instruction, iname);
  }

  void enter_domain(size_t instruction, const std::string& iname) {
    for (const Word& parameter : kernel_.domain_of(iname).constraints.parameters) {
      const Symbol& symbol = kernel_.symbols.at(parameter.text);
      if (symbol.role == Role::Iname) infer(instruction, parameter.text);
      if (symbol.role != Role::Temporary) continue;
      const size_t writer = symbol.writers.front();
      if (writer == instruction) {
        refuse(kernel_.instructions[writer].at(),
               "`{}` bounds the domain of `{}`, so it cannot be computed in that "
               "loop. Give the outer inames a domain of their own.",
               parameter.text, iname);
      }
      if (!kernel_.instructions[instruction].bounds.insert(parameter.text).second) continue;
      states_[writer].followers.push_back(instruction);
      for (const std::string& outer : states_[writer].inames) infer(instruction, outer);
    }
  }

  void spread(size_t instruction, const std::string& iname) {
    enter_domain(instruction, iname);
    for (const size_t follower : states_[instruction].followers) infer(follower, iname);
    if (states_[instruction].in_target.contains(iname)) return;
    const std::string& target = kernel_.instructions[instruction].target.text;
    const Symbol& symbol = kernel_.symbols.at(target);
    if (++rewriters_[{target, iname}] < symbol.writers.size()) return;
    for (const size_t reader : symbol.readers) {
      if (!kernel_.instructions[reader].options.only_listed_inames) infer(reader, iname);
    }
  }

  Kernel& kernel_;
  std::vector<State> states_;
  std::vector<std::pair<size_t, std::string>> pending_;
  std::map<InamePair, size_t>
      rewriters_;  // by variable and iname: its writers in that loop but not indexed by it
};

/// Which of two loops should be the outer one, judged by the whole kernel.
class Precedence {
 public:
  Precedence(const Kernel& kernel, const std::vector<Inames>& inames) {
    for (const Domain& domain : kernel.domains) {
      for (const Word& iname : domain.inames) ranks_.emplace(iname.text, ranks_.size());
    }
    for (size_t i = 0; i < inames.size(); ++i) {
      const Instruction& instruction = kernel.instructions[i];
      count_statement(inames[i]);
      count_reductions(instruction.target, inames[i]);
      count_reductions(instruction.value, inames[i]);
      for (const Syntax& condition : instruction.options.conditions) count_reductions(condition, inames[i]);
      Inames inner = inames[i];
      for (const Word& block : instruction.options.blocks) {
        if (inner.erase(block.text) == 0) continue;
        for (const std::string& iname : inner) written_.emplace(block.text, iname);
      }
    }
  }

  [[nodiscard]] std::vector<std::string> sort(const Instruction& instruction, const Inames& inames) const {
    std::vector<std::string> sorted;
    for (const Word& block : instruction.options.blocks) append_unique(sorted, block.text);
    std::vector<std::string> rest(inames.begin(), inames.end());
    std::erase_if(rest, [&](const std::string& iname) { return contains(sorted, iname); });
    std::ranges::sort(rest, {}, [&](const std::string& iname) { return ranks_.at(iname); });
    while (!rest.empty()) {
      auto next = std::ranges::find_if(rest, [&](const std::string& iname) {
        return std::ranges::none_of(rest,
                                    [&](const std::string& other) { return goes_outside(other, iname); });
      });
      if (next == rest.end()) next = rest.begin();
      sorted.push_back(*next);
      rest.erase(next);
    }
    return sorted;
  }

 private:
  void count_statement(const Inames& inames) {
    for (const std::string& a : inames) {
      for (const std::string& b : inames) ++together_[{a, b}];
    }
  }

  void count_reductions(const Syntax& node, const Inames& outer) {
    if (node.kind != Syntax::Kind::Reduction) {
      for (const Syntax& operand : node.operands) count_reductions(operand, outer);
      return;
    }
    Inames inames = outer;
    for (const std::string& iname : node.reduced_inames()) inames.insert(iname);
    if (inames.size() > kMostLoops) refuse_depth(node.at);
    count_statement(inames);
    count_reductions(node.operands.back(), inames);
  }

  [[nodiscard]] bool goes_outside(const std::string& outer, const std::string& inner) const {
    const bool is_written_outside = written_.contains({outer, inner});
    if (is_written_outside != written_.contains({inner, outer})) return is_written_outside;
    const size_t both = together_.at({outer, inner});
    return together_.at({inner, inner}) == both && together_.at({outer, outer}) > both;
  }

  std::map<std::string, size_t> ranks_;
  std::map<InamePair, size_t> together_;  // how many statements are in both loops
  std::set<InamePair> written_;           // some `for` block puts the first outside the second
};

}  // namespace

void infer_inames(Kernel& kernel) {
  const std::vector<Inames> inames = Inference(kernel).run();
  for (Domain& domain : kernel.domains) {
    for (const Word& parameter : domain.constraints.parameters) {
      const Symbol& symbol = kernel.symbols.at(parameter.text);
      if (symbol.role == Role::Iname) domain.outer_inames.insert(parameter.text);
      if (symbol.role == Role::Temporary) domain.outer_inames.merge(Inames(inames[symbol.writers.front()]));
    }
  }
  const Precedence precedence(kernel, inames);
  for (size_t i = 0; i < inames.size(); ++i) {
    Instruction& instruction = kernel.instructions[i];
    instruction.loops = with_outer_inames_first(kernel, precedence.sort(instruction, inames[i]));
  }
}

std::vector<std::string> with_outer_inames_first(const Kernel& kernel,
                                                 const std::vector<std::string>& inames) {
  Graph needs(inames.size());
  for (size_t inner = 0; inner < inames.size(); ++inner) {
    for (size_t outer = 0; outer < inames.size(); ++outer) {
      if (kernel.domain_of(inames[inner]).outer_inames.contains(inames[outer])) needs[inner].push_back(outer);
    }
  }
  std::vector<std::string> sorted;
  for (const size_t position : traverse(needs).order) sorted.push_back(inames[position]);
  return sorted;
}

}  // namespace tw::frontend
