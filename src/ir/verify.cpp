// The invariants of both IRs, made executable.
#include "ir/module.h"
#include "ir/tree.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

struct ArrayInfo {
  Type type;
  size_t rank;
};

// The names that may be used at one place. Passed by value, so a definition ends with its block.
struct Scope {
  std::map<std::string, Expr> variables;
  std::map<std::string, ArrayInfo> arrays;
  std::set<std::string> assignable;
  std::set<std::string> labels;
  std::string innermost_loop;  // of the simt::Scopes

  explicit Scope(const Signature& signature) {
    for (const Size& size : signature.sizes) {
      if (!size.fixed) define(var(size.name));
    }
    for (const ScalarArgument& scalar : signature.scalars) define(var(scalar.name, scalar.type));
    for (const ArrayArgument& array : signature.arrays) declare(array.name, array.type, array.shape);
  }

  void require_new(const std::string& name) const {
    if (variables.contains(name) || arrays.contains(name)) bug(name + " is defined twice");
  }

  void define(const Expr& variable) {
    require_new(variable->name);
    variables[variable->name] = variable;
  }

  void declare(const std::string& name, Type type, const std::vector<Expr>& shape) {
    require_new(name);
    for (const Expr& length : shape) check(length, Type::Index);
    arrays[name] = {type, shape.size()};
  }

  void check(const Expr& expr) const {
    visit(expr, [&](const Expr& node) {
      if (node->op == Op::Var && (!variables.contains(node->name) || variables.at(node->name) != node)) {
        bug("variable " + node->name + " is not in scope with this type");
      }
      if (node->op != Op::Load && node->op != Op::LoadPart) return;
      const auto array = arrays.find(node->name);
      const size_t rank = node->operands.size() - (node->op == Op::LoadPart ? 1 : 0);
      if (array == arrays.end() || array->second.type != node->type || array->second.rank != rank ||
          !std::ranges::all_of(node->operands,
                               [](const Expr& index) { return index->type == Type::Index; })) {
        bug(to_string(node) + " fits no array in scope");
      }
    });
  }

  void check(const Expr& expr, Type type) const {
    if (expr->type != type) bug(fmt::format("{} is not of type {}", to_string(expr), name_of(type)));
    check(expr);
  }
};

void verify_statement(const Site& site, const Scope& scope) {
  const Statement& statement = *site.statement;
  scope.check(target_of(statement));
  scope.check(statement.value);
  for (const Expr& condition : concat(statement.conditions, statement.term_conditions)) {
    scope.check(condition, Type::Bool);
  }
  ensure(statement.is_reduction() ? statement.reducer != Reducer::None : statement.term_conditions.empty(),
         "statement " + statement.id + " is half a reduction");
  std::vector<Expr> cell = concat(statement.subscripts, statement.conditions);
  for (const Loop* loop : site.loops) {
    if (!contains(statement.reduced, loop->name)) append(cell, {loop->begin, loop->end});
  }
  for (const std::string& loop : statement.reduced) {
    ensure(site.depth_of(loop).has_value(),
           statement.id + " reduces over " + loop + ", which is not around it");
    ensure(std::ranges::none_of(cell, [&](const Expr& expr) { return mentions(expr, loop); }),
           "the cells of " + statement.id + " depend on its reduced loop " + loop);
  }
}

void verify_body(const Program& program, const Body& body, Nest& outer, Scope& scope) {
  for (const Node& node : body) {
    const Loop* loop = node.loop();
    if (loop == nullptr) {
      verify_statement({outer, node.statement()}, scope);
      continue;
    }
    scope.check(loop->begin, Type::Index);
    scope.check(loop->end, Type::Index);
    for (const std::string& local : loop->locals) {
      scope.declare(local, program.type_of(local), program.shape_of(local));
    }
    scope.define(var(loop->name));
    outer.push_back(loop);
    verify_body(program, loop->body, outer, scope);
    outer.pop_back();
    scope.variables.erase(loop->name);
    for (const std::string& local : loop->locals) scope.arrays.erase(local);
  }
}

void verify_block(const Module& module, const Block& block, Scope scope) {
  for (const Instruction& instruction : block) {
    for (const Expr& expr : expressions_of(instruction)) scope.check(expr);
    if (const Expr defined = variable_defined_by(instruction)) {
      scope.define(defined);
      if (instruction.as<simt::Variable>() != nullptr) scope.assignable.insert(defined->name);
    } else if (const auto* assign = instruction.as<simt::Assign>()) {
      ensure(scope.assignable.contains(assign->name), assign->name + " is no Variable in scope");
      scope.check(var(assign->name, assign->value->type));
    } else if (const auto* labelled = instruction.as<simt::Scope>()) {
      Scope inner = scope;
      inner.labels.insert(labelled->label);
      if (labelled->repeats) inner.innermost_loop = labelled->label;
      verify_block(module, labelled->body, std::move(inner));
    } else if (const auto* jump = instruction.as<simt::Jump>()) {
      ensure(jump->restarts ? jump->label == scope.innermost_loop : scope.labels.contains(jump->label),
             "no jump reaches " + jump->label + " from here");
    } else if (const auto* declare = instruction.as<Declare>()) {
      const Buffer& buffer = module.buffers.at(declare->buffer);
      if (buffer.space != Space::Workspace) scope.declare(declare->buffer, buffer.type, buffer.shape);
    } else if (const auto* store = instruction.as<Store>()) {
      scope.check(load(store->buffer, store->value->type, store->subscripts));
    } else if (const auto* copy = instruction.as<AsyncCopy>()) {
      scope.check(load(copy->buffer, copy->source->type, copy->subscripts));
    } else if (const auto* loop = instruction.as<For>()) {
      Scope inner = scope;
      inner.define(var(loop->name));
      verify_block(module, loop->body, inner);
    } else if (const auto* branch = instruction.as<If>()) {
      scope.check(branch->condition, Type::Bool);
      verify_block(module, branch->then, scope);
      verify_block(module, branch->otherwise, scope);
    } else if (const auto* launch = instruction.as<Launch>()) {
      const auto kernel = std::ranges::find(module.kernels, launch->kernel, &Kernel::name);
      ensure(kernel != module.kernels.end(), "a launch names no kernel");
      for (const std::string& capture : kernel->captures) scope.check(var(capture));
    }
  }
}

}  // namespace

void verify(const Program& program) {
  std::set<std::string> locals;
  for_each_loop(program.body, [&](const Loop& loop, const Nest& /*outer*/) {
    for (const std::string& local : loop.locals) {
      ensure(program.temporaries.contains(local) && locals.insert(local).second,
             local + " has no single home");
    }
  });
  Scope scope(program.signature);
  for (const auto& [name, temporary] : program.temporaries) {
    if (!locals.contains(name)) scope.declare(name, temporary.type, temporary.shape);
  }
  Nest outer;
  verify_body(program, program.body, outer, scope);
  ensure(statement_ids(program).size() == sites_in(program.body).size(), "two statements share an id");
}

void verify(const Module& module) {
  Scope scope(module.signature);
  for (const auto& [name, buffer] : module.buffers) {
    if (buffer.space == Space::Workspace) scope.declare(name, buffer.type, buffer.shape);
  }
  verify_block(module, module.host, scope);
  for (const Kernel& kernel : module.kernels) {
    Scope inner = scope;
    for (const std::string& capture : kernel.captures) inner.define(var(capture));
    verify_block(module, kernel.body, inner);
  }
}

}  // namespace tw
