#include "sim/bytecode.h"

#include <numeric>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw::sim {
namespace {

using Kind = Code::Kind;
using Lanes = std::vector<Register>;

/// What a Block may add to, and gives back when it ends.
struct Scope {
  std::map<std::string, Lanes> variables;
  std::vector<std::pair<std::string, Register>> loops;
  std::set<std::string> declared;  // in the present routine
  Register next_register = 0;
};

std::string describe(const std::string& statement, Position origin) {
  if (statement.empty()) return "a store";
  return "statement " + statement + (origin.line != 0 ? fmt::format(" (line {})", origin.line) : "");
}

class Assembler {
 public:
  explicit Assembler(const Module& module) : module_(module) {}

  Bytecode run() && {
    for (const Size& size : module_.signature.sizes) scope_.variables[size.name] = fresh(1);
    for (const ScalarArgument& scalar : module_.signature.scalars) scope_.variables[scalar.name] = fresh(1);
    parameters_ = scope_.variables;
    routine_ = &result_.host;
    add(module_.host);
    emit({Kind::Exit});
    return std::move(result_);
  }

 private:
  void add(const Block& block) {
    const Scope outer = scope_;
    for (const Instruction& instruction : block) {
      const Register first_free = scope_.next_register;
      std::visit([&](const auto& content) { add(content); }, instruction.content);
      if (instruction.as<Let>() == nullptr) scope_.next_register = first_free;
    }
    scope_ = outer;
  }

  void add(const Let& let) {
    owner_ = "the value of " + let.name;
    scope_.variables[let.name] = compute(let.value);
  }

  void add(const Declare& declare) {
    scope_.declared.insert(declare.buffer);
    emit({Kind::Declare, buffer_number(declare.buffer)});
  }

  void add(const Store& store) {
    owner_ = describe(store.statement, store.origin);
    if (routine_ != &result_.host && !scope_.declared.contains(store.buffer)) {
      result_.contended.insert(store.buffer);
    }
    emit({Kind::Store, keep(site(store.buffer, store.subscripts, store.lane_count, compute(store.value)))});
  }

  void add(const For& loop) {
    ensure(loop.step > 0, "a loop must count up");
    owner_ = "a bound of loop " + loop.name;
    const Register begin = scalar(loop.begin);
    const Register end = scalar(loop.end);
    const Register step = constant({loop.step});
    const Register counter = fresh(1).front();
    Scope inner = scope_;
    inner.variables[loop.name] = {counter};
    if (loop.sharing != For::Sharing::None) {
      const int routine = add_routine({.name = loop.name, .block_index = counter}, inner, loop.body);
      emit({.kind = Kind::Spawn, .item = routine, .a = begin, .b = end, .c = step});
      return;
    }
    inner.loops.emplace_back(loop.name, counter);
    emit({.kind = Kind::Move, .result = counter, .a = begin});
    const int entry = emit({.kind = Kind::Enter, .a = counter, .b = end});
    add_within(inner, loop.body);
    emit({.kind = Kind::Repeat, .item = entry + 1, .a = counter, .b = end, .c = step});
    land(entry);
  }

  void add(const If& branch) {
    owner_ = "a condition";
    choose(
        scalar(branch.condition), [&] { add(branch.then); }, [&] { add(branch.otherwise); });
  }

  void add(const Barrier& /*barrier*/) { emit({Kind::Barrier, ++barriers_}); }

  void add(const AsyncCopy& copy) {
    owner_ = describe(copy.statement, copy.origin);
    const Lanes lanes = fresh(copy.source->lanes);
    Site source = site(copy.source->name, copy.source->operands, copy.lane_count, lanes);
    Site destination = site(copy.buffer, copy.subscripts, {}, lanes);
    emit({Kind::Copy, keep(std::move(source))});
    keep(std::move(destination));
  }

  void add(const AsyncCommit& /*commit*/) { emit({Kind::Commit}); }

  void add(const AsyncWait& wait) { emit({Kind::Wait, wait.pending}); }

  /// The hint itself cannot fault, but a load in its subscripts can.
  template <typename Other>
  void add(const Other& /*instruction*/) {
    bug("the simulator lacks an instruction");
  }

  void add(const Touch& touch) {
    owner_ = "a prefetch of " + touch.buffer;
    for (const Expr& subscript : touch.subscripts) compute(subscript);
  }

  void add(const Launch& launch) {
    const auto kernel = std::find_if(module_.kernels.begin(), module_.kernels.end(),
                                     [&](const Kernel& other) { return other.name == launch.kernel; });
    ensure(kernel != module_.kernels.end(), "no kernel is called " + launch.kernel);
    owner_ = "the launch of " + launch.kernel;
    const Register blocks = scalar(launch.blocks);
    const Lanes indices = fresh(2);
    Scope inner{.variables = parameters_, .loops = scope_.loops, .next_register = scope_.next_register};
    for (const std::string& name : kernel->captures) inner.variables[name] = variable(name);
    barriers_ = 0;
    const int routine = add_routine(
        {.name = kernel->name, .kernel = &*kernel, .block_index = indices[0], .thread_index = indices[1]},
        inner, kernel->body);
    emit({.kind = Kind::Spawn, .item = routine, .a = constant({0}), .b = blocks, .c = constant({1})});
  }

  int add_routine(Routine routine, Scope scope, const Block& body) {
    ensure(routine_ == &result_.host, "launches and shared loops do not nest");
    scope.declared.clear();
    routine_ = &routine;
    add_within(std::move(scope), body);
    emit({Kind::Exit});
    routine_ = &result_.host;
    result_.routines.push_back(std::move(routine));
    return static_cast<int>(result_.routines.size()) - 1;
  }

  void add_within(Scope scope, const Block& block) {
    std::swap(scope, scope_);
    add(block);
    std::swap(scope, scope_);
  }

  Lanes compute(const Expr& expr) {
    switch (expr->op) {
      case Op::Integer:
      case Op::Real: return Lanes(expr->lanes, constant(value_of(expr)));
      case Op::Var: return variable(expr->name);
      case Op::ThreadIndex:
      case Op::BlockIndex:
        ensure(routine_->kernel != nullptr, "only a kernel has thread and block indices");
        return {expr->op == Op::ThreadIndex ? routine_->thread_index : routine_->block_index};
      case Op::Load: return read(expr, expr->operands, {});
      case Op::LoadPart:
        return read(expr, {expr->operands.begin(), expr->operands.end() - 1}, expr->operands.back());
      case Op::Broadcast: return Lanes(expr->lanes, scalar(expr[0]));
      case Op::Pack: return scalars(expr->operands);
      case Op::Lane: return {compute(expr[0]).at(expr->integer)};
      case Op::And: return expr->lanes == 1 ? choose(expr[0], expr[1], boolean(false)) : apply(expr);
      case Op::Or: return expr->lanes == 1 ? choose(expr[0], boolean(true), expr[1]) : apply(expr);
      case Op::Select: return expr[0]->lanes == 1 ? choose(expr[0], expr[1], expr[2]) : apply(expr);
      default: return apply(expr);
    }
  }

  Lanes read(const Expr& expr, const std::vector<Expr>& subscripts, const Expr& lane_count) {
    Lanes lanes = fresh(expr->lanes);
    emit({Kind::Load, keep(site(expr->name, subscripts, lane_count, lanes))});
    return lanes;
  }

  Lanes apply(const Expr& expr) {
    Lanes results = fresh(expr->lanes);
    const Register first_free = scope_.next_register;
    std::vector<Lanes> operands;
    for (const Expr& operand : expr->operands) operands.push_back(compute(operand));
    operands.resize(3, results);  // the operation ignores these
    const Operation operation = operation_of(expr);
    for (size_t i = 0; i < results.size(); ++i) {
      emit({Kind::Apply, 0, results[i], operands[0].at(i), operands[1].at(i), operands[2].at(i), operation});
    }
    scope_.next_register = first_free;
    return results;
  }

  Lanes choose(const Expr& condition, const Expr& if_true, const Expr& if_false) {
    Lanes results = fresh(if_true->lanes);
    const auto assign = [&](const Expr& value) {
      const Lanes lanes = compute(value);
      for (size_t i = 0; i < results.size(); ++i) {
        emit({.kind = Kind::Move, .result = results[i], .a = lanes.at(i)});
      }
    };
    choose(
        scalar(condition), [&] { assign(if_true); }, [&] { assign(if_false); });
    return results;
  }

  void choose(Register condition, const std::function<void()>& then, const std::function<void()>& otherwise) {
    const int skip_then = emit({.kind = Kind::JumpUnless, .a = condition});
    then();
    const int skip_otherwise = emit({Kind::Jump});
    land(skip_then);
    otherwise();
    land(skip_otherwise);
  }

  Register scalar(const Expr& expr) {
    ensure(expr->lanes == 1, "a vector stands where a scalar must");
    return compute(expr).front();
  }

  Lanes scalars(const std::vector<Expr>& exprs) {
    Lanes registers;
    for (const Expr& expr : exprs) registers.push_back(scalar(expr));
    return registers;
  }

  Site site(const std::string& buffer, const std::vector<Expr>& subscripts, const Expr& lane_count,
            Lanes lanes) {
    Site result{buffer_number(buffer), scalars(subscripts), std::move(lanes), {}, owner_, scope_.loops};
    ensure(subscripts.size() == module_.buffers.at(buffer).shape.size(), "wrong rank for " + buffer);
    if (lane_count) result.lane_count = scalar(lane_count);
    return result;
  }

  int keep(Site site) {
    result_.sites.push_back(std::move(site));
    return static_cast<int>(result_.sites.size()) - 1;
  }

  [[nodiscard]] int buffer_number(const std::string& name) const {
    const auto found = module_.buffers.find(name);
    ensure(found != module_.buffers.end(), "no buffer is called " + name);
    return static_cast<int>(std::distance(module_.buffers.begin(), found));
  }

  [[nodiscard]] Lanes variable(const std::string& name) const {
    ensure(scope_.variables.contains(name), name + " is not in scope");
    return scope_.variables.at(name);
  }

  Lanes fresh(int count) {
    Lanes lanes(count);
    std::iota(lanes.begin(), lanes.end(), scope_.next_register);
    scope_.next_register += count;
    result_.register_count = std::max(result_.register_count, scope_.next_register);
    return lanes;
  }

  Register constant(Value value) {
    const auto [entry, is_new] = constants_.emplace(value.integer, -1 - std::ssize(result_.constants));
    if (is_new) result_.constants.push_back(value);
    return entry->second;
  }

  int emit(const Code& code) {
    routine_->code.push_back(code);
    return static_cast<int>(routine_->code.size()) - 1;
  }

  /// Makes `jump` lead to the next code emitted.
  void land(int jump) { routine_->code[jump].item = static_cast<int>(routine_->code.size()); }

  const Module& module_;
  Bytecode result_;
  Routine* routine_ = nullptr;
  Scope scope_;
  std::map<std::string, Lanes> parameters_;
  std::map<int64_t, Register> constants_;
  std::string owner_;
  int barriers_ = 0;
};

}  // namespace

Bytecode assemble(const Module& module) {
  return Assembler(module).run();
}

}  // namespace tw::sim
