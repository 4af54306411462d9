#include "frontend/translate.h"

#include "frontend/inames.h"
#include "frontend/promotion.h"
#include "ir/tree.h"
#include "support/algorithm.h"

namespace tw::frontend {
namespace {

// Further uses in one statement stay as they are when their rule is precomputed.
constexpr size_t kMostRuleUses = 256;

void require_integers(const Syntax& node) {
  for (const Syntax& operand : node.operands) {
    if (!is_float(operand.typing.type)) continue;
    refuse(node.at, "`{}` is for integers, but here it meets {}.{}", node.text, name_of(operand.typing.type),
           node.is(Op::BitXor) ? " A power is written `**`." : "");
  }
  if (is_float(node.typing.type)) {
    refuse(node.at, "no integer type holds both {} and {}. Assign one of them to a typed temporary.",
           name_of(storable(node.operands[0].typing.type)), name_of(storable(node.operands[1].typing.type)));
  }
}

Op as_logical(Op bitwise) {
  switch (bitwise) {
    case Op::BitNot: return Op::Not;
    case Op::BitAnd: return Op::And;
    case Op::BitOr: return Op::Or;
    default: return Op::NotEqual;
  }
}

/// Whether every instruction that reads the writer's target stands under the writer's conditions too.
bool guards_all_readers(const Kernel& kernel, const Instruction& writer) {
  const auto is_same = [](const Syntax& a, const Syntax& b) {
    return a.at.line == b.at.line && a.at.column == b.at.column;
  };
  const std::vector<Syntax>& guards = writer.options.conditions;
  const auto is_guarded = [&](const Instruction& reader) {
    return std::ranges::mismatch(guards, reader.options.conditions, is_same).in1 == guards.end();
  };
  const std::string& name = writer.target.text;
  return std::ranges::all_of(kernel.symbols.at(name).readers,
                             [&](size_t reader) { return is_guarded(kernel.instructions[reader]); }) &&
         std::ranges::all_of(kernel.instructions, [&](const Instruction& user) {
           return !user.bounds.contains(name) || is_guarded(user);
         });
}

class Translator {
 public:
  Translator(const Kernel& kernel, const Order& order, Spaces& spaces, NameSupply& names)
      : kernel_(kernel),
        order_(order),
        spaces_(spaces),
        names_(names),
        last_tasks_(kernel.instructions.size()) {
    for (const Instruction& instruction : kernel.instructions)
      bounds_.insert(instruction.bounds.begin(), instruction.bounds.end());
  }

  std::vector<Task> run() {
    for (const size_t number : order_.sequence()) {
      number_ = number;
      blaming(instruction().at(), [&] { translate_instruction(); });
      last_tasks_[number] = tasks_.size() - 1;
    }
    return std::move(tasks_);
  }

 private:
  /// The task that is being built.
  struct Frame {
    Task task;
    std::vector<Expr> guards;  // under which the expression at hand is evaluated
  };

  [[nodiscard]] const Instruction& instruction() const { return kernel_.instructions[number_]; }

  Frame open_frame(const SharedSpace& outer, const std::vector<std::string>& inames, std::vector<Expr> guards,
                   Position at) {
    check_loops(*outer, inames, at);
    Task task{.statement = {.origin = at}, .space = spaces_.enter(outer, inames), .instruction = number_};
    for (const size_t earlier : order_.dependencies(number_)) task.after.push_back(last_tasks_[earlier]);
    for (const Range& loop : task.space->loops) {
      if (!loop.depends_on_data) continue;
      for (const Expr& bound : loads_in(loop.end - loop.begin))
        task.accesses.push_back({.array = bound->name, .at = at});
    }
    for (const Expr& condition : task.space->conditions) {
      for (const Expr& bound : loads_in(condition)) task.accesses.push_back({.array = bound->name, .at = at});
      guards.push_back(condition);
    }
    return {std::move(task), std::move(guards)};
  }

  void check_loops(const Space& outer, const std::vector<std::string>& inames, Position at) const {
    std::set<std::string> open = outer.inames();
    for (const std::string& iname : inames) {
      for (const std::string& needed : kernel_.domain_of(iname).outer_inames) {
        if (open.contains(needed)) continue;
        refuse(at, "the domain of `{}` nests inside `{}`, but here there is no such loop around it", iname,
               needed);
      }
      if (open.insert(iname).second) continue;
      refuse(at, "this reduces over `{0}` inside a loop over `{0}`. Give the reduction an iname of its own.",
             iname);
    }
  }

  size_t finish(Frame frame, Position at) {
    const Statement& statement = frame.task.statement;
    frame.task.accesses.push_back({statement.array, statement.subscripts, true, std::move(frame.guards), at});
    tasks_.push_back(std::move(frame.task));
    return tasks_.size() - 1;
  }

  void translate_instruction() {
    const Syntax& target = instruction().target;
    Frame frame = open_frame(spaces_.outermost(), instruction().loops, {}, target.at);
    for (const Syntax& condition : instruction().options.conditions) {
      frame.guards.push_back(as(Type::Bool, condition, frame));
    }
    Statement& statement = frame.task.statement;
    statement.id = order_.id(number_);
    statement.array = target.text;
    statement.conditions = tidy_conditions(frame.guards);
    statement.subscripts = subscripts_of(target, frame);
    statement.value = simplify(as(kernel_.symbols.at(target.text).type.value(), instruction().value, frame));
    if (bounds_.contains(target.text) && !statement.conditions.empty()) initialise_bound(frame.task);
    finish(std::move(frame), target.at);
  }

  /// A loop reads its bounds even where the conditions of all its statements fail, so they always need a
  /// value.
  void initialise_bound(Task& writer) {
    const Statement& written = writer.statement;
    const bool needs_old_value = !guards_all_readers(kernel_, instruction());
    Task task{.statement = {.id = names_.fresh(written.array + "_default"),
                            .array = written.array,
                            .value = integer(0, written.value->type),
                            .origin = written.origin},
              .space = needs_old_value ? spaces_.outermost() : writer.space,
              .instruction = number_};
    if (!needs_old_value) task.after = writer.after;
    writer.after.push_back(finish({std::move(task)}, written.origin));
  }

  Expr lift(const Syntax& reduction, Type type, Frame& outer) {
    const std::vector<std::string> inames = with_outer_inames_first(kernel_, reduction.reduced_inames());
    Frame frame = open_frame(outer.task.space, inames, outer.guards, reduction.at);
    Statement& statement = frame.task.statement;
    statement.array =
        names_.fresh(fmt::format("{}_{}", instruction().target.text, name_of(reduction.reducer)));
    statement.id = statement.array;
    statement.reducer = reduction.reducer;
    if (type == Type::Bool && statement.reducer == Reducer::Max) statement.reducer = Reducer::Any;
    if (type == Type::Bool && statement.reducer == Reducer::Min) statement.reducer = Reducer::All;
    statement.reduced = inames;
    statement.conditions = tidy_conditions(outer.guards);
    statement.term_conditions = frame.task.space->conditions;
    statement.value = simplify(as(type, reduction.operands.back(), frame));
    for (const Expr& guard : outer.guards) {
      for (const Expr& needed : loads_in(guard)) {
        if (const auto lifted = lifted_.find(needed->name); lifted != lifted_.end())
          frame.task.after.push_back(lifted->second);
      }
    }
    const std::string name = statement.array;
    lifted_[name] = finish(std::move(frame), reduction.at);
    outer.task.after.push_back(lifted_[name]);
    outer.task.accesses.push_back({.array = name, .guards = outer.guards, .at = reduction.at});
    return load(name, type, {});
  }

  /// A weak float is computed in the float type that is wanted of it.
  Expr as(Type wanted, const Syntax& node, Frame& frame) {
    const Type type = node.typing.is_weak() && is_float(wanted) ? widened(wanted) : node.typing.type;
    const Expr value = translate(node, type, frame);
    Expr converted = convert(value, wanted);
    if (!node.rule_uses.empty())
      record_rules(node, value->type == Type::Index ? converted : value, frame.task);
    return converted;
  }

  Expr translate(const Syntax& node, Type type, Frame& frame) {
    switch (node.kind) {
      case Syntax::Kind::Constant: return convert(node.constant, type);
      case Syntax::Kind::Variable: return convert(read(node, frame), type);
      case Syntax::Kind::Reduction: return lift(node, type, frame);
      default: return compute(node, type, frame);
    }
  }

  void record_rules(const Syntax& node, const Expr& value, Task& task) const {
    const auto is_index = [&](const std::string& name) {
      return task.space->depth_of(name) || kernel_.is(Role::Size, name);
    };
    std::vector<RuleUse>& uses = task.statement.rule_uses;
    for (RuleUse use : node.rule_uses) {
      if (uses.size() == kMostRuleUses) return;
      std::erase_if(use.arguments, [&](const Expr& argument) {
        return !std::ranges::all_of(variables_in(argument), is_index);
      });
      for (Expr& argument : use.arguments) argument = simplify(argument);
      use.value = simplify(value);
      const auto is_same = [&](const RuleUse& other) {
        return other.rule == use.rule && other.value == use.value;
      };
      if (std::ranges::none_of(uses, is_same)) uses.push_back(std::move(use));
    }
  }

  Expr guarded(const Expr& guard, Type wanted, const Syntax& node, Frame& frame) {
    frame.guards.push_back(guard);
    Expr value = as(wanted, node, frame);
    frame.guards.pop_back();
    return value;
  }

  Expr read(const Syntax& node, Frame& frame) {
    const Symbol& symbol = kernel_.symbols.at(node.text);
    if (symbol.role != Role::Array && symbol.role != Role::Temporary)
      return var(node.text, symbol.type.value());
    std::vector<Expr> subscripts = subscripts_of(node, frame);
    frame.task.accesses.push_back({node.text, subscripts, false, frame.guards, node.at});
    return load(node.text, symbol.type.value(), std::move(subscripts));
  }

  std::vector<Expr> subscripts_of(const Syntax& access, Frame& frame) {
    std::vector<Expr> subscripts;
    for (const Syntax& subscript : access.operands) {
      if (is_float(subscript.typing.type)) {
        refuse(subscript.at, "a subscript must be an integer, but this one is {}. {}",
               name_of(subscript.typing.type),
               subscript.is(Op::Div) ? "`//` divides integers."
                                     : "Assign it to an `<int32>` temporary to truncate it.");
      }
      subscripts.push_back(simplify(as_index(subscript, frame)));
    }
    return subscripts;
  }

  /// Converts the terms one by one, so that `x[row[i]*n + j]` is still seen to step by 1 along j.
  Expr as_index(const Syntax& node, Frame& frame) {
    const bool is_wide = node.typing.type == Type::I32 || node.typing.type == Type::I64;
    if (!is_wide || !(node.is(Op::Add) || node.is(Op::Sub) || node.is(Op::Mul)))
      return as(Type::Index, node, frame);
    const Expr left = as_index(node.operands[0], frame);
    return binary(node.op, left, as_index(node.operands[1], frame));
  }

  /// An operation whose later operands are evaluated only if the first says so.
  Expr choose(const Syntax& node, Type type, Frame& frame) {
    const Expr test = as(Type::Bool, node.operands[0], frame);
    const Expr second = guarded(node.op == Op::Or ? negation(test) : test, type, node.operands[1], frame);
    if (node.op != Op::Select) return binary(node.op, test, second);
    return select(test, second, guarded(negation(test), type, node.operands[2], frame));
  }

  Expr compute(const Syntax& node, Type type, Frame& frame) {
    if (node.op == Op::Select || node.op == Op::And || node.op == Op::Or) return choose(node, type, frame);
    if (needs_integers(node)) require_integers(node);
    const Type operand_type = is_comparison(node.op) ? comparison_type(node) : type;
    std::vector<Expr> operands;
    operands.reserve(node.operands.size());
    for (const Syntax& operand : node.operands) operands.push_back(as(operand_type, operand, frame));

    const Op op = type == Type::Bool && needs_integers(node) ? as_logical(node.op) : node.op;
    if (op == Op::Call) return call(node.function, std::move(operands));
    if (op == Op::Neg && operands[0]->op == Op::Real) return real(-operands[0]->real, type);
    return operands.size() == 1 ? unary(op, operands[0]) : binary(op, operands[0], operands[1]);
  }

  const Kernel& kernel_;
  const Order& order_;
  Spaces& spaces_;
  NameSupply& names_;
  std::set<std::string> bounds_;  // the temporaries that bound loops

  size_t number_ = 0;  // of the instruction at hand
  std::vector<Task> tasks_;
  std::vector<size_t> last_tasks_;        // by instruction
  std::map<std::string, size_t> lifted_;  // by temporary
};

}  // namespace

std::vector<Task> translate(const Kernel& kernel, const Order& order, Spaces& spaces, NameSupply& names) {
  return Translator(kernel, order, spaces, names).run();
}

}  // namespace tw::frontend
