// The syntax tree of an expression in a statement or rule. Unlike an Expr, it knows where it was written, may
// hold reductions and calls of rules, and has no conversions.
#pragma once

#include "frontend/lexer.h"
#include "ir/program.h"

namespace tw::frontend {

struct Typing {
  enum class Strength : uint8_t {
    Unknown,  // it rests on a variable whose type is still being inferred
    Weak,     // a float made of bare literals and integers; `type` counts only if it meets no other float
    Strong,
  };

  Type type = Type::F32;
  Strength strength = Strength::Strong;

  [[nodiscard]] bool is_weak() const { return strength == Strength::Weak; }
  [[nodiscard]] bool is_known() const { return strength != Strength::Unknown; }
};

struct Syntax {
  enum class Kind : uint8_t {
    Constant,   // `constant`
    Variable,   // `text`, with the operands as subscripts
    Call,       // `text`(operands); only until the rules are expanded
    Operation,  // `op`, and `function` for Op::Call; spelled `text`
    Reduction,  // `reducer`; the operands are its inames and then its term
  };

  Kind kind = Kind::Constant;
  Position at;
  std::string text;
  std::vector<Syntax> operands;
  Expr constant;
  Op op = Op::Add;
  Function function = Function::Abs;
  Reducer reducer = Reducer::None;
  bool needs_floats = false;  // an operation that converts integers
  bool parenthesized = false;
  Typing typing;  // the parser's for a constant, else from `annotate`
  /// The rules that it is an expansion of, without their values. Any bare name may stand in the arguments.
  std::vector<RuleUse> rule_uses;
  int height = 1;
  int size = 1;

  /// Refuses a tree that grows past the limits.
  void add_operand(Syntax operand);
  [[nodiscard]] Syntax without_operands() const;
  [[nodiscard]] bool is(Op wanted) const { return kind == Kind::Operation && op == wanted; }
  [[nodiscard]] bool is_bare_name() const { return kind == Kind::Variable && operands.empty(); }
  /// Of a Reduction.
  [[nodiscard]] std::vector<std::string> reduced_inames() const;
};

Syntax variable(const Word& name);

template <typename... Operands>
Syntax operation(Op op, std::string_view text, Position at, Operands... operands) {
  Syntax node{.kind = Syntax::Kind::Operation, .at = at, .text = std::string(text), .op = op};
  (node.add_operand(std::move(operands)), ...);
  return node;
}

/// Parents first.
void visit(const Syntax& node, const std::function<void(const Syntax&)>& visitor);

/// Whether the operator is for integers only.
bool needs_integers(const Syntax& node);

/// Visits the variables that have to be integers for `node` to be one.
void visit_integer_sources(const Syntax& node, const std::function<void(const Syntax&)>& visitor);

}  // namespace tw::frontend
