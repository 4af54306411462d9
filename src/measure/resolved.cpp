#include "measure/resolved.h"

#include "analysis/counts.h"
#include "ir/tree.h"
#include "session/sizes.h"
#include "support/algorithm.h"

namespace tw {
namespace {

class Resolver {
 public:
  Resolver(const Program& program, const Arguments& arguments, const ErrorModel& model,
           std::vector<ResolvedArray>& arrays)
      : program_(program), model_(model), arrays_(arrays) {
    const Signature& signature = program.signature;
    for (size_t i = 0; i < signature.scalars.size(); ++i) {
      scalars_[signature.scalars[i].name] = value_of(arguments.scalars[i], signature.scalars[i].type);
    }
    for (size_t i = 0; i < signature.arrays.size(); ++i) {
      const ArrayArgument& array = signature.arrays[i];
      arrays_.push_back(
          {array.name, array.type, shape_at(array.shape, {}), arguments.arrays[i], array.written});
    }
    for (const auto& [name, temporary] : program.temporaries) {
      arrays_.push_back({name, temporary.type, shape_at(temporary.shape, {}), nullptr, true});
    }
  }

  std::vector<ResolvedNode> resolve(const Body& body) {
    std::vector<ResolvedNode> nodes;
    for (const Node& node : body) {
      nodes.push_back(std::visit([&](const auto& content) { return resolve(content); }, node.content));
    }
    return nodes;
  }

 private:
  [[nodiscard]] size_t number_of(const std::string& array) const {
    return std::ranges::find(arrays_, array, &ResolvedArray::name) - arrays_.begin();
  }

  ResolvedNode resolve(const Loop& loop) {
    ResolvedNode node{
        .name = loop.name, .is_loop = true, .begin = resolve(loop.begin), .end = resolve(loop.end)};
    loops_.push_back(&loop);
    node.range = interval_of(var(loop.name), ranges_of(loops_));
    for (const std::string& local : loop.locals) arrays_[number_of(local)].scope_depth = loops_.size();
    node.body = resolve(loop.body);
    loops_.pop_back();
    return node;
  }

  [[nodiscard]] ResolvedNode resolve(const Statement& statement) const {
    ResolvedNode node{.name = statement.id,
                      .target = resolve(target_of(statement)),
                      .reducer = statement.reducer,
                      .operations = operations_in(statement).value};
    for (const Expr& condition : statement.conditions) node.conditions.push_back(resolve(condition));
    const Expr cell = target_of(statement);
    Expr value = statement.value;
    if (node.reducer == Reducer::None && value->op == Op::Add && (value[0] == cell || value[1] == cell)) {
      // x = x + term is a sum too, and gets a sum's tighter tolerance.
      node.reducer = Reducer::Sum;
      value = statement.value[value[0] == cell ? 1 : 0];
    }
    node.value = resolve(value);
    if (node.reducer == Reducer::Sum) node.liberties = liberties_of(model_, program_, value);
    if (node.reducer != Reducer::None) node.combine = Primitive(combine(node.reducer, cell, cell));
    return node;
  }

  [[nodiscard]] std::optional<Affine> as_affine(const Expr& expr) const {
    if (expr->type != Type::Index) return std::nullopt;
    const LinearForm form = linear_form(expr);
    Affine affine{.offset = form.offset};
    for (const auto& [atom, factor] : form.terms) {
      const auto loop = std::ranges::find(loops_, atom->name, &Loop::name);
      if (atom->op != Op::Var || loop == loops_.end()) return std::nullopt;
      affine.terms.push_back({static_cast<size_t>(loop - loops_.begin()), factor});
    }
    return affine;
  }

  [[nodiscard]] ResolvedExpr resolve(const Expr& expr) const {
    using Kind = ResolvedExpr::Kind;
    if (auto affine = as_affine(expr)) return {.kind = Kind::Affine, .affine = std::move(*affine)};
    ResolvedExpr resolved{.type = expr->type};
    for (const Expr& operand : expr->operands) resolved.operands.push_back(resolve(operand));
    if (expr->op == Op::Integer || expr->op == Op::Real) {
      resolved.constant = value_of(expr);
    } else if (expr->op == Op::Var) {
      resolved.constant = scalars_.at(expr->name);
    } else if (expr->op == Op::Load) {
      resolved.kind = Kind::Load;
      resolved.array = number_of(expr->name);
    } else if (expr->op == Op::Select) {
      resolved.kind = Kind::Select;
    } else {
      resolved.kind = expr->op == Op::And || expr->op == Op::Or ? Kind::ShortCircuit : Kind::Primitive;
      resolved.constant = {expr->op == Op::Or ? 1 : 0};
      resolved.primitive = Primitive(expr);
    }
    return resolved;
  }

  const Program& program_;
  ErrorModel model_;
  std::vector<ResolvedArray>& arrays_;
  std::map<std::string, Value> scalars_;
  Nest loops_;
};

void link(ResolvedProgram& program, std::vector<ResolvedNode>& body,
          const std::vector<ResolvedNode*>& outer) {
  program.depth = std::max(program.depth, outer.size());
  for (ResolvedNode& node : body) {
    const std::vector<ResolvedNode*> path = concat(outer, {&node});
    node.path.assign(path.begin(), path.end());
    node.writers.resize(program.arrays.size());
    if (node.is_loop) {
      link(program, node.body, path);
    } else {
      for (ResolvedNode* around : path) around->writers[node.target.array].push_back(&node);
    }
  }
}

}  // namespace

Shape ResolvedArray::subscripts_of(int64_t index) const {
  Shape subscripts(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; index /= shape[axis]) subscripts[axis] = index % shape[axis];
  return subscripts;
}

std::string ResolvedArray::describe(int64_t index) const {
  std::vector<Expr> subscripts;
  for (const int64_t subscript : subscripts_of(index)) subscripts.push_back(integer(subscript));
  return to_string(name, subscripts);
}

int64_t ResolvedArray::elements() const {
  return bytes_of(name, type, shape) / bytes_of(type);
}

ResolvedProgram::ResolvedProgram(const Program& program, const Arguments& arguments,
                                 const ErrorModel& model) {
  const Program expanded = expand_reductions(program);
  body = Resolver(expanded, arguments, model, arrays).resolve(expanded.body);
  link(*this, body, {});
}

}  // namespace tw
