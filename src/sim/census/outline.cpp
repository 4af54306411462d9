#include "sim/census/outline.h"

#include <bit>
#include <span>
#include <utility>

#include "sim/census/operations.h"
#include "sim/census/translator.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::census {
namespace {

/// Of each row or column of an operand, in one MatrixMultiply.
constexpr int kDepthBytes = 32;
constexpr int kWarpRows = 16;
constexpr int kMatrixRows = 8;
constexpr int kMatrixRowBytes = 16;

/// Whether an earlier iteration's read of `buffer` is still good in a later one.
bool leaves_alone(const For& loop, const std::string& buffer) {
  bool is_left = true;
  visit(loop.body, [&](const Instruction& instruction) {
    const auto* store = instruction.as<Store>();
    if (instruction.as<Barrier>() != nullptr || instruction.as<SignalWait>() != nullptr ||
        (store != nullptr && store->buffer == buffer))
      is_left = false;
  });
  return is_left;
}

std::string first_user_of(const Let& let, std::span<const Instruction> later) {
  for (const Instruction& instruction : later) {
    const auto* store = instruction.as<Store>();
    if (store != nullptr && mentions(store->value, let.name)) return store->statement;
  }
  return "";
}

class Outliner {
 public:
  Outliner(const Module& module, const Inputs& inputs)
      : module_(module), inputs_(inputs), translator_(module, inputs, census_.formulas) {}

  Census run() && {
    census_.scopes.push_back({.times = census_.formulas.constant(1)});
    add(module_.host);
    return std::move(census_);
  }

 private:
  using Work = std::function<void()>;

  // Scopes

  void within(Scope scope, const Work& work) {
    const bool counts = scope.kind != Scope::Kind::Condition;
    scope.parent = scope_;
    scope.counter = depth_;
    if (scope.kernel == nullptr) scope.kernel = census_.scopes[scope_].kernel;
    census_.scopes.push_back(std::move(scope));
    const int outer = std::exchange(scope_, static_cast<int>(census_.scopes.size()) - 1);
    const size_t known_reads = reads_.size();
    depth_ += counts ? 1 : 0;
    census_.counters = std::max(census_.counters, depth_);
    work();
    depth_ -= counts ? 1 : 0;
    reads_.resize(std::min(reads_.size(), known_reads));
    scope_ = outer;
  }

  /// A scope for each conjunct, so that one which depends on data leaves the others exact.
  void where(const Expr& condition, const Work& work) {
    if (condition->op == Op::And) return where(condition[0], [&] { where(condition[1], work); });
    within({.times = translator_.translate(condition)}, work);
  }

  Formula next_counter() {
    if (depth_ >= kMostCounters) fail("loops that nest more than {} deep cannot be counted", kMostCounters);
    return census_.formulas.counter(depth_);
  }

  /// Only scopes that hold something are counted.
  int used_scope() {
    for (int scope = scope_; scope > 0; scope = census_.scopes[scope].parent)
      append_unique(census_.scopes[census_.scopes[scope].parent].children, scope);
    return scope_;
  }

  void act(Action action) {
    action.scope = used_scope();
    census_.actions.push_back(std::move(action));
  }

  // Instructions

  void add(const Block& block) {
    for (size_t i = 0; i < block.size(); ++i) {
      instruction_ = &block[i];
      const auto* let = instruction_->as<Let>();
      statement_ = let != nullptr ? first_user_of(*let, std::span(block).subspan(i + 1)) : "";
      reads_.clear();
      std::visit([&](const auto& content) { add_instruction(content); }, instruction_->content);
    }
  }

  template <typename Other>
  void add_instruction(const Other& /*has_nothing_to_count*/) {}

  void add_instruction(const Let& let) {
    translator_.define(let);
    visit(let.value, [&](const Expr& node) {
      if (node->op == Op::Address) descriptors_[let.name] = node[0];
    });
    if (!descriptors_.contains(let.name)) compute(let.value);
  }

  void add_instruction(const Store& store) {
    statement_ = store.statement;
    compute(store.value);
    if (std::optional<Action> action =
            store.atomic ? action_of(binary(*store.atomic, store.value, store.value)) : std::nullopt) {
      action->name.insert(0, "atomic ");
      act(std::move(*action));
    }
    access({.is_write = true,
            .cell = load(store.buffer, store.value->type, store.subscripts, store.value->lanes),
            .means = store.atomic ? Means::Atomic : Means::Plain},
           store.lane_count);
    translator_.note(store);
  }

  void add_instruction(const For& loop) {
    compute(loop.begin);
    compute(loop.end);
    const Expr times = simplify(ceil_div(loop.end - loop.begin, loop.step));
    Formulas& formulas = census_.formulas;
    const Formula offset = formulas.arithmetic(Op::Mul, next_counter(), formulas.constant(loop.step));
    const Formula variable = formulas.arithmetic(Op::Add, translator_.translate(loop.begin), offset);
    translator_.define(loop.name, variable);

    const std::vector<Unrolled> outer = unrolled_;
    const int64_t copies = as_integer(times).value_or(0);
    if (copies > 0 && loop.unroll >= copies) {
      unrolled_.push_back({&loop, depth_, copies});
    } else {
      unrolled_.clear();
    }
    within({.kind = Scope::Kind::Loop,
            .times = translator_.translate(times),
            .name = loop.name,
            .variable = variable},
           [&] { add(loop.body); });
    unrolled_ = outer;
  }

  void add_instruction(const If& branch) {
    compute(branch.condition);
    // The first branch may change a variable that the condition reads.
    const Formula fails = translator_.translate(negation(branch.condition));
    where(branch.condition, [&] { add(branch.then); });
    within({.times = fails}, [&] { add(branch.otherwise); });
  }

  void add_instruction(const Launch& launch) {
    const Kernel& kernel = *std::ranges::find(module_.kernels, launch.kernel, &Kernel::name);
    const bool is_limited = kernel.persistent && inputs_.resident_blocks;
    const Formula blocks = translator_.translate(
        is_limited ? minimum(launch.blocks, integer(inputs_.resident_blocks(kernel))) : launch.blocks);
    where(less(integer(0), launch.blocks), [&] { act({.kind = Action::Kind::Launch, .name = kernel.name}); });

    const std::vector<Unrolled> outer = std::exchange(unrolled_, {});
    const Formula block = next_counter();
    within({.kind = Scope::Kind::Blocks, .times = blocks, .kernel = &kernel}, [&] {
      translator_.enter_kernel(block, blocks, next_counter());
      within({.kind = Scope::Kind::Threads, .times = census_.formulas.constant(kernel.threads)}, [&] {
        used_scope();
        add(kernel.body);
      });
    });
    unrolled_ = outer;
  }

  void add_instruction(const Barrier& barrier) {
    if (barrier.scope != Barrier::Scope::Warp) act({.kind = Action::Kind::Barrier});
  }

  void add_instruction(const SignalWait& /*wait*/) { act({.kind = Action::Kind::SignalWait}); }

  void add_instruction(const Touch& touch) {
    access({.cell = load(touch.buffer, module_.buffers.at(touch.buffer).type, touch.subscripts),
            .means = Means::Prefetch});
  }

  void add_instruction(const AsyncCopy& copy) {
    statement_ = copy.statement;
    access({.cell = copy.source, .means = Means::AsyncCopy}, copy.lane_count);
    access({.is_write = true,
            .cell = load(copy.buffer, copy.source->type, copy.subscripts, copy.source->lanes),
            .means = Means::AsyncCopy});
  }

  void add_instruction(const TensorLoad& fill) {
    statement_ = fill.statement;
    const Box origin(kMostCounters, {0, 0});
    const int64_t ranks = fill.ranks ? census_.formulas.value(translator_.translate(fill.ranks), origin) : 1;
    copy_box(fill.map, fill.coordinates, fill.target, true, std::popcount(static_cast<uint64_t>(ranks)));
  }

  void add_instruction(const TensorStore& drain) {
    statement_ = drain.statement;
    copy_box(drain.map, drain.coordinates, drain.source, false, 1);
  }

  void copy_box(const std::string& name, const std::vector<Expr>& coordinates, const Expr& shared,
                bool is_fill, int receivers) {
    const TensorMap& map = *std::ranges::find(census_.scopes[scope_].kernel->maps, name, &TensorMap::name);
    std::vector<Expr> corner(coordinates.size());
    double bytes = bytes_of(shared->type);
    for (size_t i = 0; i < coordinates.size(); ++i) {
      corner[map.dimensions[i].axis] = coordinates[i];
      bytes *= static_cast<double>(map.dimensions[i].box);
    }
    const Expr global = load(map.buffer, shared->type, corner);
    access({.is_write = !is_fill, .cell = global, .means = Means::Tma, .bytes = bytes, .map = &map});
    access(
        {.is_write = is_fill, .cell = shared, .means = Means::Tma, .bytes = bytes * receivers, .map = &map});
  }

  void add_instruction(const MatrixLoad& fragments) {
    statement_ = fragments.statement;
    const Expr& row = fragments.row;
    where(less(floor_mod(thread_index(), kWarpThreads), integer(kMatrixRows * std::ssize(fragments.targets))),
          [&] {
            access({.cell = load(row->name, row->type, row->operands, kMatrixRowBytes / bytes_of(row->type)),
                    .means = Means::MatrixLoad});
          });
    for (const Expr& word : fragments.targets)
      access({.is_write = true, .cell = word, .means = Means::MatrixLoad});
  }

  /// Each thread is charged its share.
  void add_instruction(const MatrixMultiply& multiply) {
    statement_ = multiply.statement;
    const Means means = multiply.by_warp_group ? Means::Wgmma : Means::Mma;
    const double sums = 1.0 * kWarpRows * multiply.columns / kWarpThreads;
    act({.name = std::string(kTensorOperation),
         .type = multiply.operand_type,
         .flops = 2,
         .amount = sums * kDepthBytes / bytes_of(multiply.operand_type)});

    const auto read = [&](const std::vector<Expr>& parts, int rows) {
      for (const Expr& part : parts) {
        if (part->op == Op::Load) access({.cell = part, .means = means});
        for (const std::string& name : variables_in(part)) {
          if (!descriptors_.contains(name)) continue;
          access({.cell = descriptors_.at(name),
                  .means = means,
                  .bytes = 1.0 * rows * kDepthBytes / kWarpGroupThreads});
        }
      }
    };
    read(multiply.a, kWarpRows * kWarpGroupThreads / kWarpThreads);
    read(multiply.b, multiply.columns);
    for (const bool is_write : {false, true})
      access({.is_write = is_write,
              .cell = multiply.upper,
              .means = means,
              .bytes = sums * bytes_of(Type::F32)});
  }

  // Expressions

  void compute(const Expr& expr) {
    const bool is_lazy = contains(std::array{Op::Select, Op::And, Op::Or}, expr->op) && expr[0]->lanes == 1;
    if (std::optional<Action> action = action_of(expr)) act(std::move(*action));
    if (expr->op == Op::Load || expr->op == Op::LoadPart) {
      read(expr);
    } else if (is_lazy) {
      compute(expr[0]);
      compute_where(expr->op == Op::Or ? negation(expr[0]) : expr[0], expr[1]);
      if (expr->op == Op::Select) compute_where(negation(expr[0]), expr[2]);
    } else if (expr->op == Op::Pack && module_.kernels.empty()) {
      fill_vector(expr);
    } else if (expr->op != Op::Address && !is_index_variable(expr)) {
      const size_t before = census_.accesses.size();
      for (const Expr& operand : expr->operands) compute(operand);
      for (size_t i = before; i < census_.accesses.size() && expr->op == Op::Broadcast; ++i)
        census_.accesses[i].broadcast_lanes = expr->lanes;
    }
  }

  void compute_where(const Expr& condition, const Expr& expr) {
    if (!expr->operands.empty() || expr->op == Op::Load) where(condition, [&] { compute(expr); });
  }

  [[nodiscard]] bool is_index_variable(const Expr& expr) const {
    return expr->op == Op::Cast && expr->type == Type::Index && expr[0]->op == Op::Load &&
           expr[0]->operands.empty() && module_.buffers.at(expr[0]->name).space == Space::Private;
  }

  void read(const Expr& expr) {
    if (contains(reads_, expr)) return;
    access({.cell = load(expr->name, expr->type, subscripts_of(expr), expr->lanes)},
           expr->op == Op::LoadPart ? expr->operands.back() : Expr());
    reads_.push_back(expr);
  }

  /// The lanes' n-th reads of a buffer belong together.
  void fill_vector(const Expr& vector) {
    std::map<std::pair<std::string, int>, std::vector<size_t>> gathers;
    for (const Expr& lane : vector->operands) {
      const size_t before = census_.accesses.size();
      compute(lane);
      std::map<std::string, int> seen;
      for (size_t i = before; i < census_.accesses.size(); ++i) {
        const std::string& buffer = census_.accesses[i].cell->name;
        gathers[{buffer, seen[buffer]++}].push_back(i);
      }
    }
    for (const auto& [read, lanes] : gathers) {
      if (std::ssize(lanes) != vector->lanes) continue;
      census_.accesses[lanes.front()].gather = lanes;
      for (const size_t later : std::span(lanes).subspan(1)) census_.accesses[later].is_later_lane = true;
    }
  }

  /// Fills in what follows from the place, and the bytes if they are the cell's own.
  void access(Access access, const Expr& lane_count = {}) {
    const Expr cell = access.cell;
    for (const Expr& subscript : cell->operands) {
      compute(subscript);
      access.subscripts.push_back(translator_.translate(subscript));
    }
    access.instruction = instruction_;
    access.statement = statement_;
    access.scope = access.moving_scope = used_scope();
    if (lane_count) {
      access.lane_count = translator_.translate(minimum(lane_count, integer(cell->lanes)));
      access.bytes = bytes_of(cell->type);
      next_counter();
      within({.kind = Scope::Kind::Loop, .times = *access.lane_count},
             [&] { access.moving_scope = used_scope(); });
    } else if (access.bytes == 0 && access.means != Means::Prefetch) {
      access.bytes = cell->lanes * bytes_of(cell->type);
    }
    if (module_.buffers.at(cell->name).space != Space::Private) {
      census_.scopes[scope_].has_accesses = true;
      if (!access.is_write && access.means == Means::Plain) access.repeats = repeats_of(access);
    }
    census_.accesses.push_back(std::move(access));
  }

  [[nodiscard]] int64_t repeats_of(const Access& access) const {
    int64_t repeats = 1;
    for (const Unrolled& unrolled : unrolled_) {
      const auto varies = [&](Formula formula) { return census_.formulas.uses(formula, unrolled.counter); };
      bool is_same = std::ranges::none_of(access.subscripts, varies);
      for (int scope = access.moving_scope; scope > 0; scope = census_.scopes[scope].parent)
        is_same = is_same && !varies(census_.scopes[scope].times);
      if (is_same && leaves_alone(*unrolled.loop, access.cell->name)) repeats *= unrolled.copies;
    }
    return repeats;
  }

  struct Unrolled {
    const For* loop = nullptr;
    size_t counter = 0;
    int64_t copies = 0;
  };

  const Module& module_;
  const Inputs& inputs_;
  Census census_;
  Translator translator_;
  int scope_ = 0;
  size_t depth_ = 0;
  std::vector<Unrolled> unrolled_;  // the innermost loops, as far as all are unrolled whole
  const Instruction* instruction_ = nullptr;
  std::string statement_;
  std::vector<Expr> reads_;                  // that the instruction is sure to have made
  std::map<std::string, Expr> descriptors_;  // the cell whose address a Let holds
};

}  // namespace

Census outline(const Module& module, const Inputs& inputs) {
  return Outliner(module, inputs).run();
}

}  // namespace tw::census
