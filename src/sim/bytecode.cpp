#include "sim/bytecode.h"

#include <numeric>

#include "sim/simt_steps.h"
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

/// Whether the Value of a cast is that of its operand.
bool keeps_value(const Expr& conversion) {
  const Type from = conversion[0]->type;
  if (is_float(from)) return conversion->type == Type::F64;
  return conversion->type == Type::I64 || conversion->type == Type::Index;
}

/// Returns the item's place.
template <typename Item>
int add_to(std::vector<Item>& items, Item item) {
  items.push_back(std::move(item));
  return static_cast<int>(items.size()) - 1;
}

class Assembler {
 public:
  Assembler(const Module& module, const std::optional<simt::Geometry>& geometry) : module_(module) {
    result_.geometry = geometry;
  }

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
      if (!variable_defined_by(instruction)) scope_.next_register = first_free;
    }
    scope_ = outer;
  }

  void add(const Let& let) {
    owner_ = "the value of " + let.name;
    // Where there are Variables, a name cannot simply share the register of its value.
    scope_.variables[let.name] = module_.is_simt ? held(let.value) : compute(let.value);
  }

  void add(const simt::Variable& variable) { scope_.variables[variable.name] = held(variable.value); }

  void add(const simt::Assign& assign) { move(variable(assign.name).front(), assign.value); }

  void add(const simt::Scope& scope) {
    const int start = static_cast<int>(routine_->code.size());
    add(scope.body);
    if (scope.repeats) emit({Kind::Restart, start});
    for (const int jump : jumps_[scope.label]) {
      if (routine_->code[jump].kind == Kind::Jump) {
        land(jump);
      } else {
        routine_->code[jump].item = start;
      }
    }
  }

  void add(const simt::Jump& jump) {
    jumps_[jump.label].push_back(emit({jump.restarts ? Kind::Restart : Kind::Jump}));
  }

  void add(const simt::Origin& origin) {
    place_ = fmt::format("{}, line {} (`{}`)", origin.file, origin.line, origin.text);
    routine_->places[static_cast<int>(routine_->code.size())] = place_;
  }

  void add(const simt::Atomic& atomic) {
    Site target = site(atomic.cell->name, atomic.cell->operands, {}, compute(atomic.value));
    target.update = operation_of(atomic);
    scope_.variables[atomic.name] = produce(
        {.kind = Kind::Atomic, .item = keep(std::move(target)), .a = scalar_or_zero(atomic.expected)});
  }

  void add(const simt::Collective& collective) {
    using enum simt::Collective::Kind;
    scope_.variables[collective.name] =
        produce({.kind = collective.kind == SyncGrid     ? Kind::ClusterBarrier
                         : collective.kind == CountBlock ? Kind::CountingBarrier
                                                         : Kind::Masked,
                 .item = static_cast<int>(collective.kind),
                 .a = scalar_or_zero(collective.value),
                 .b = scalar_or_zero(collective.lane),
                 .c = scalar_or_zero(collective.mask)});
  }

  void add(const simt::MemoryFence& /*fence*/) { emit({Kind::MemoryFence}); }

  void add(const simt::Message& message) {
    emit({Kind::Message, add_to(result_.messages, {&message, scalars(message.values)})});
  }

  void add(const Declare& declare) {
    scope_.declared.insert(declare.buffer);
    emit({Kind::Declare, buffer_number(declare.buffer)});
  }

  void add(const Store& store) {
    owner_ = describe(store.statement, store.origin);
    if (routine_ != &result_.host && !scope_.declared.contains(store.buffer))
      result_.contended.insert(store.buffer);
    Site target = site(store.buffer, store.subscripts, store.lane_count, compute(store.value));
    if (store.atomic) target.update = operation_of(binary(*store.atomic, store.value, store.value));
    if (store.rank) {
      ensure(module_.buffers.at(store.buffer).space == Space::Shared && !store.atomic,
             "only plain stores to shared memory reach another block");
      emit({.kind = Kind::RemoteStore, .item = keep(std::move(target)), .a = scalar(store.rank)});
      return;
    }
    emit({store.atomic ? Kind::Update : Kind::Store, keep(std::move(target))});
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
    const Register condition = scalar(branch.condition);
    if (!branch.otherwise.empty())
      return choose(
          condition, [&] { add(branch.then); }, [&] { add(branch.otherwise); });
    const int skip = emit({.kind = Kind::JumpUnless, .a = condition});
    add(branch.then);
    land(skip);
  }

  void add(const Barrier& barrier) {
    owner_ = "the number of a barrier";
    switch (barrier.scope) {
      case Barrier::Scope::Block: emit({Kind::Barrier, ++barriers_}); break;
      case Barrier::Scope::Warp: emit({Kind::WarpBarrier}); break;
      case Barrier::Scope::Cluster: emit({Kind::ClusterBarrier}); break;
      case Barrier::Scope::Named:
        emit({.kind = Kind::NamedBarrier,
              .item = barrier.threads,
              .a = scalar(barrier.number),
              .b = constant({barrier.waits})});
    }
  }

  void add(const AsyncCopy& copy) {
    owner_ = describe(copy.statement, copy.origin);
    const Lanes lanes = fresh(copy.source->lanes);
    Site source = site(copy.source->name, copy.source->operands, copy.lane_count, lanes);
    Site destination = site(copy.buffer, copy.subscripts, {}, lanes);
    source.path = destination.path = Path::Copy;
    emit({Kind::Copy, keep(std::move(source))});
    keep(std::move(destination));
  }

  void add(const AsyncCommit& commit) {
    emit({commit.engine == Engine::Matrix ? Kind::ProductCommit : Kind::Commit,
          static_cast<int>(commit.engine)});
  }

  void add(const AsyncWait& wait) {
    emit({.kind = wait.engine == Engine::Matrix ? Kind::ProductWait : Kind::Wait,
          .item = static_cast<int>(wait.engine),
          .a = constant({wait.pending})});
  }

  void add(const Fence& fence) { emit({Kind::Fence, static_cast<int>(fence.kind)}); }

  void add(const SignalInit& init) {
    owner_ = "the setting up of a signal";
    emit({.kind = Kind::SignalInit, .item = signal(init.signal), .a = constant({init.arrivals})});
  }

  void add(const SignalArrive& arrive) {
    ensure(!arrive.rank || arrive.bytes == 0, "a remote arrival cannot expect bytes");
    owner_ = "an arrival";
    emit({.kind = arrive.rank ? Kind::RemoteArrive : Kind::SignalArrive,
          .item = signal(arrive.signal),
          .a = arrive.rank ? scalar(arrive.rank) : constant({arrive.bytes})});
  }

  void add(const SignalHold& hold) {
    owner_ = "a hold for copies";
    emit({Kind::SignalHold, signal(hold.signal)});
  }

  void add(const SignalWait& wait) {
    owner_ = "a wait";
    emit({.kind = Kind::SignalWait, .item = signal(wait.signal), .a = scalar(wait.parity)});
  }

  void add(const TensorLoad& fill) {
    owner_ = describe(fill.statement, fill.origin);
    TensorCopy copy = tensor_copy(fill.map, fill.coordinates, fill.target, Path::TensorLoad);
    copy.signal = signal(fill.signal);
    if (fill.ranks) copy.ranks = scalar(fill.ranks);
    emit({Kind::TensorLoad, add_to(result_.tensor_copies, std::move(copy))});
  }

  void add(const TensorStore& drain) {
    owner_ = describe(drain.statement, drain.origin);
    TensorCopy copy = tensor_copy(drain.map, drain.coordinates, drain.source, Path::TensorStore);
    emit({Kind::TensorStore, add_to(result_.tensor_copies, std::move(copy))});
  }

  void add(const MatrixLoad& load) {
    ensure(contains(std::array{1, 2, 4}, std::ssize(load.targets)), "ldmatrix reads 1, 2 or 4 matrices");
    owner_ = describe(load.statement, load.origin);
    FragmentLoad fragments{words(load.targets, Path::Thread), cell(load.row, Space::Shared), load.transposed};
    emit({Kind::MatrixLoad, add_to(result_.fragment_loads, std::move(fragments))});
  }

  void add(const MatrixMultiply& multiply) {
    const bool by_group = multiply.by_warp_group;
    const bool is_f64 = multiply.operand_type == Type::F64;
    const size_t b_words = is_f64 ? 1 : 2;
    ensure(!is_f64 || !by_group, "a warp group multiplies no f64");
    ensure(by_group ? (multiply.a.size() == 1 || multiply.a.size() == 4) && multiply.b.size() == 1
                    : multiply.a.size() == 2 * b_words && multiply.b.size() == b_words,
           "a matrix product has the wrong number of operands");
    ensure(multiply.columns % 8 == 0 && multiply.columns >= 8 && multiply.columns <= (by_group ? 256 : 8),
           "no matrix product has so many columns");
    const Type sums = is_f64 ? Type::F64 : Type::F32;
    ensure(multiply.upper->type == sums && multiply.lower->type == sums, "sums must be f32, or f64 for f64");
    owner_ = describe(multiply.statement, multiply.origin);
    const Path path = by_group ? Path::Product : Path::Thread;
    const auto operand = [&](const std::vector<Expr>& parts, bool transposed) -> Product::Operand {
      if (by_group && parts.size() == 1) return {.descriptor = scalar(parts[0]), .transposed = transposed};
      return {.words = words(parts, path)};
    };
    Product product{
        .type = multiply.operand_type,
        .columns = multiply.columns,
        .rows = {cell(multiply.upper, Space::Private, path), cell(multiply.lower, Space::Private, path)},
        .a = operand(multiply.a, multiply.a_transposed),
        .b = operand(multiply.b, multiply.b_transposed),
        .accumulates = multiply.accumulates ? scalar(multiply.accumulates) : constant({1}),
        .shared = whole(static_cast<int>(module_.buffers.size()), path)};
    emit({by_group ? Kind::GroupProduct : Kind::WarpProduct, add_to(result_.products, std::move(product))});
  }

  void add(const SetRegisters& budget) {
    emit({.kind = Kind::SetRegisters, .item = budget.count, .a = constant({budget.grows})});
  }

  /// The hint itself cannot fault, but a load in its subscripts can.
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
    const Lanes indices = fresh(3);
    Scope inner{.variables = parameters_, .loops = scope_.loops, .next_register = scope_.next_register};
    for (const std::string& name : kernel->captures) inner.variables[name] = variable(name);
    barriers_ = 0;
    const int routine = add_routine({.name = kernel->name,
                                     .kernel = &*kernel,
                                     .block_index = indices[0],
                                     .thread_index = indices[1],
                                     .block_count = indices[2]},
                                    inner, kernel->body);
    emit({.kind = Kind::Spawn, .item = routine, .a = constant({0}), .b = blocks, .c = constant({1})});
  }

  int add_routine(Routine routine, Scope scope, const Block& body) {
    ensure(routine_ == &result_.host, "launches and shared loops do not nest");
    scope.declared.clear();
    routine_ = &routine;
    std::swap(scope, scope_);
    if (result_.geometry) find_coordinates(*result_.geometry);
    add(body);
    std::swap(scope, scope_);
    emit({Kind::Exit});
    routine_ = &result_.host;
    return add_to(result_.routines, std::move(routine));
  }

  void find_coordinates(const simt::Geometry& geometry) {
    for (const auto& [number, extents] :
         {std::pair(thread_index(), geometry.threads), {block_index(), geometry.blocks}}) {
      append(coordinates_,
             scalars({floor_mod(number, extents[0]), floor_mod(floor_div(number, extents[0]), extents[1]),
                      floor_div(number, extents[0] * extents[1])}));
    }
    for (const simt::Extents& extents : {geometry.threads, geometry.blocks}) {
      for (const int64_t extent : extents) coordinates_.push_back(constant({extent}));
    }
  }

  /// In a register of its own.
  Lanes held(const Expr& value) {
    Lanes lanes = fresh(1);
    move(lanes.front(), value);
    return lanes;
  }

  void move(Register target, const Expr& value) {
    const Register first_free = scope_.next_register;
    const Register source = scalar(value);
    scope_.next_register = first_free;
    Code* const last = source >= first_free ? &routine_->code.back() : nullptr;
    if (last != nullptr && last->kind == Kind::Apply) {
      last->result = target;
    } else if (last != nullptr && last->kind == Kind::Load) {
      result_.sites[last->item].lanes = {target};
    } else {
      emit({.kind = Kind::Move, .result = target, .a = source});
    }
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
      case Op::ThreadIndex: return {kernel_routine().thread_index};
      case Op::BlockIndex: return {kernel_routine().block_index};
      case Op::BlockCount: return {kernel_routine().block_count};
      case Op::Coordinate: return {coordinates_.at(expr->integer)};
      case Op::Cast: return keeps_value(expr) ? compute(expr[0]) : apply(expr);
      case Op::WarpIndex: return compute(floor_div(thread_index(), module_.warp_size));
      case Op::Address: return produce({Kind::Address, cell(expr[0], Space::Shared)});
      case Op::Elected: return produce({Kind::Elect});
      case Op::AnyThread: return produce({.kind = Kind::Vote, .a = scalar(expr[0])});
      case Op::Shuffle: return exchange(compute(expr[0]), expr[1]);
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

  Lanes produce(Code code) {
    code.result = fresh(1).front();
    emit(code);
    return {code.result};
  }

  Lanes exchange(Lanes lanes, const Expr& mask) {
    const Register partner = scalar(mask);
    for (Register& lane : lanes) lane = produce({.kind = Kind::Shuffle, .a = lane, .b = partner}).front();
    return lanes;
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

  Register scalar_or_zero(const Expr& expr) { return expr ? scalar(expr) : constant({}); }

  Lanes scalars(const std::vector<Expr>& exprs) {
    Lanes registers;
    for (const Expr& expr : exprs) registers.push_back(scalar(expr));
    return registers;
  }

  Site site(const std::string& buffer, const std::vector<Expr>& subscripts, const Expr& lane_count,
            Lanes lanes) {
    Site result{
        buffer_number(buffer), scalars(subscripts), std::move(lanes), {}, module_.is_simt ? place_ : owner_,
        scope_.loops};
    ensure(subscripts.size() == module_.buffers.at(buffer).shape.size(), "wrong rank for " + buffer);
    if (lane_count) result.lane_count = scalar(lane_count);
    return result;
  }

  int keep(Site site) { return add_to(result_.sites, std::move(site)); }

  int cell(const Expr& place, Space space, Path path = Path::Thread) {
    ensure(place->op == Op::Load, "a cell must be a Load");
    Site result = site(place->name, place->operands, {}, {});
    ensure(module_.buffers.at(place->name).space == space, place->name + " is in the wrong memory");
    result.path = path;
    if (path == Path::Product) result_.lent.insert(place->name);
    return keep(std::move(result));
  }

  int signal(const Expr& place) {
    ensure(place->type == Type::U64, "a signal must be a u64");
    return cell(place, Space::Shared);
  }

  std::vector<int> words(const std::vector<Expr>& places, Path path) {
    std::vector<int> sites;
    for (const Expr& place : places) {
      ensure(place->lanes * bytes_of(place->type) == (place->type == Type::F64 ? 8 : 4),
             "a word must have 32 bits, or be one f64");
      sites.push_back(cell(place, Space::Private, path));
    }
    return sites;
  }

  /// A site whose addresses the hardware works out.
  int whole(int buffer, Path path) {
    return keep({.buffer = buffer, .owner = owner_, .loops = scope_.loops, .path = path});
  }

  TensorCopy tensor_copy(const std::string& name, const std::vector<Expr>& coordinates, const Expr& shared,
                         Path path) {
    const std::vector<TensorMap>& maps = kernel_routine().kernel->maps;
    const auto map = std::ranges::find(maps, name, &TensorMap::name);
    ensure(map != maps.end(), "no tensor map is called " + name);
    ensure(coordinates.size() == map->dimensions.size(), "wrong rank for " + name);
    return {.map = static_cast<int>(map - maps.begin()),
            .coordinates = scalars(coordinates),
            .global = whole(buffer_number(map->buffer), path),
            .shared = cell(shared, Space::Shared, path)};
  }

  [[nodiscard]] const Routine& kernel_routine() const {
    ensure(routine_->kernel != nullptr, "only a kernel has threads, blocks and tensor maps");
    return *routine_;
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

  int emit(const Code& code) { return add_to(routine_->code, code); }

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

  // Of a simt kernel.
  std::string place_;
  Lanes coordinates_;
  std::map<std::string, std::vector<int>> jumps_;  // by label
};

}  // namespace

Bytecode assemble(const Module& module, const std::optional<simt::Geometry>& geometry) {
  return Assembler(module, geometry).run();
}

}  // namespace tw::sim
