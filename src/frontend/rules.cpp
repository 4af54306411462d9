#include "frontend/rules.h"

#include "support/algorithm.h"
#include "support/text.h"

namespace tw::frontend {
namespace {

struct Builtin {
  std::string_view name;
  Op op;
  Function function;
  bool needs_floats;
};

std::vector<Builtin> list_builtins() {
  std::vector<Builtin> builtins{{"maximum", Op::Max, {}, false},
                                {"minimum", Op::Min, {}, false},
                                {"fmax", Op::Max, {}, true},
                                {"fmin", Op::Min, {}, true},
                                {"fabs", Op::Call, Function::Abs, true},
                                {"isnan", Op::NotEqual, {}, false}};
  for (int number = 0; number <= static_cast<int>(Function::Fma); ++number) {
    const auto function = static_cast<Function>(number);
    builtins.push_back(
        {name_of(function), Op::Call, function, function != Function::Abs && function != Function::Pow});
  }
  return builtins;
}

void require_arity(const Syntax& use, size_t wanted) {
  if (use.operands.size() == wanted) return;
  refuse(use.at, "`{}` takes {} argument{}, not {}", use.text, wanted, wanted == 1 ? "" : "s",
         use.operands.size());
}

bool mentions_freely(const Syntax& node, const std::string& name) {
  if (node.is_bare_name()) return node.text == name;
  if (node.kind == Syntax::Kind::Reduction && contains(node.reduced_inames(), name)) return false;
  return std::ranges::any_of(node.operands,
                             [&](const Syntax& operand) { return mentions_freely(operand, name); });
}

/// Empty unless the node is made of names and whole numbers by `+`, `-` and `*`.
Expr as_polynomial(const Syntax& node) {
  if (node.is_bare_name()) return var(node.text);
  if (node.kind == Syntax::Kind::Constant && node.constant->type == Type::Index) return node.constant;
  if (!node.is(Op::Add) && !node.is(Op::Sub) && !node.is(Op::Mul) && !node.is(Op::Neg)) return {};
  const Expr first = as_polynomial(node.operands.front());
  if (!first || node.is(Op::Neg)) return first ? unary(Op::Neg, first) : first;
  const Expr last = as_polynomial(node.operands.back());
  return last ? binary(node.op, first, last) : last;
}

class Expander {
 public:
  explicit Expander(const std::map<std::string, Rule>& rules) : rules_(rules) {}

  void expand_in_place(Syntax& root) {
    Frame outermost;
    root_ = root.at;
    root = expand(root, outermost);
  }

 private:
  /// One use of a rule.
  struct Frame {
    std::map<std::string, Syntax> arguments;
    std::vector<std::string> reduced;  // by the reductions of the rule's body that are open now
  };

  void spend(int operations) {
    spent_ += operations;
    if (spent_ > kLargestExpansion) {
      refuse(root_, "the rules expand to more than {} operations. Compute shared parts in temporaries.",
             kLargestExpansion);
    }
  }

  Syntax expand(const Syntax& node, Frame& frame) {
    if (++depth_ > kLongestChain)
      refuse(root_, "with its rules, this chains more than {} operations", kLongestChain);
    if (!active_.empty()) spend(1);
    Syntax result = node.without_operands();
    const size_t outer_reductions = frame.reduced.size();
    for (const Syntax& operand : node.operands) {
      const bool is_iname = node.kind == Syntax::Kind::Reduction && &operand != &node.operands.back();
      result.add_operand(expand(operand, frame));
      if (is_iname && !frame.arguments.contains(operand.text)) frame.reduced.push_back(operand.text);
    }
    frame.reduced.resize(outer_reductions);
    if (node.kind == Syntax::Kind::Variable || node.kind == Syntax::Kind::Call) resolve(result, frame);
    --depth_;
    return result;
  }

  void resolve(Syntax& use, const Frame& frame) {
    const auto argument = frame.arguments.find(use.text);
    if (use.kind == Syntax::Kind::Variable && argument != frame.arguments.end()) {
      substitute_argument(use, argument->second, frame);
    } else if (const auto rule = rules_.find(use.text); rule != rules_.end()) {
      apply(rule->second, use);
    } else if (use.kind == Syntax::Kind::Call) {
      resolve_builtin(use);
    }
  }

  void substitute_argument(Syntax& use, const Syntax& argument, const Frame& frame) {
    spend(argument.size);
    for (const std::string& iname : frame.reduced) {
      if (!mentions_freely(argument, iname)) continue;
      refuse(
          argument.at,
          "this argument uses `{0}`, which the rule `{1}` reduces over. Give the rule an iname of its own.",
          iname, active_.back());
    }
    if (use.operands.empty()) {
      use = argument;
      return;
    }
    if (!argument.is_bare_name()) {
      refuse(argument.at, "the rule `{}` subscripts `{}`, so this must be the name of an array",
             active_.back(), use.text);
    }
    use.text = argument.text;
  }

  void apply(const Rule& rule, Syntax& use) {
    if (use.kind == Syntax::Kind::Variable && !use.operands.empty()) {
      refuse(use.at, "`{}` is a rule, so its arguments go in round brackets", use.text);
    }
    require_arity(use, rule.parameters.size());
    if (contains(active_, use.text)) {
      refuse(use.at, "the rule `{0}` uses itself: {1} -> {0}", use.text, join(active_, " -> "));
    }
    RuleUse record{use.text};
    for (const Syntax& operand : use.operands) {
      if (const Expr argument = as_polynomial(operand)) record.arguments.push_back(argument);
    }
    Frame frame;
    for (size_t i = 0; i < rule.parameters.size(); ++i) {
      const Word& parameter = rule.parameters[i];
      if (!frame.arguments.emplace(parameter.text, std::move(use.operands[i])).second) {
        refuse(parameter.at, "the rule `{}` has two parameters called `{}`", use.text, parameter.text);
      }
    }
    active_.push_back(use.text);
    use = expand(rule.body, frame);
    use.rule_uses.push_back(std::move(record));
    active_.pop_back();
  }

  void resolve_builtin(Syntax& use) const {
    const auto builtin = std::ranges::find(builtins_, use.text, &Builtin::name);
    if (builtin == builtins_.end()) refuse_unknown(use);
    const bool compares_with_itself = builtin->op == Op::NotEqual;
    require_arity(use, compares_with_itself ? 1 : builtin->op == Op::Call ? arity_of(builtin->function) : 2);
    if (compares_with_itself) use.add_operand(use.operands.front());
    use.kind = Syntax::Kind::Operation;
    use.op = builtin->op;
    use.function = builtin->function;
    use.needs_floats = builtin->needs_floats;
  }

  [[noreturn]] void refuse_unknown(const Syntax& use) const {
    const std::string& name = use.text;
    if (name == "real" || name == "imag" || name == "conj") {
      refuse(use.at, "`{}` is for complex numbers, which are not supported", name);
    }
    if (name == "argmax" || name == "argmin" || name == "make_tuple" || name == "segmented")
      refuse(use.at, "`{}` is not supported, since it gives several values", name);
    if (name.starts_with("indexof")) refuse(use.at, "`{}` is not supported. Write the offset out.", name);
    std::vector<std::string> known{"sum", "product", "max", "min", "any", "all", "reduce"};
    for (const Builtin& builtin : builtins_) known.emplace_back(builtin.name);
    for (const auto& [rule_name, rule] : rules_) known.push_back(rule_name);
    const std::string hint = did_you_mean(name, known);
    refuse(
        use.at, "there is no function or rule `{}`.{}", name,
        hint.empty() ? " Subscripts go in square brackets. Calls to other kernels are not supported." : hint);
  }

  const std::map<std::string, Rule>& rules_;
  const std::vector<Builtin> builtins_ = list_builtins();
  std::vector<std::string> active_;  // the rules being expanded, outermost first
  Position root_;
  int depth_ = 0;
  int spent_ = 0;
};

}  // namespace

void expand_rules(Kernel& kernel) {
  Expander expander(kernel.rules);
  for (Instruction& instruction : kernel.instructions) {
    for (Syntax& condition : instruction.options.conditions) expander.expand_in_place(condition);
    for (Syntax& subscript : instruction.target.operands) expander.expand_in_place(subscript);
    expander.expand_in_place(instruction.value);
  }
}

}  // namespace tw::frontend
