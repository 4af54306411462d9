// The loop tree becomes thread-level IR: chains become launches or parallel loops, loops that are bound to
// threads become digits of the thread's number, and statements become guarded stores.
#include <utility>

#include "analysis/footprint.h"
#include "analysis/matrix_product.h"
#include "lower/allocate_shared.h"
#include "lower/blocks.h"
#include "lower/buffers.h"
#include "lower/chains.h"
#include "lower/kernels.h"
#include "lower/product.h"
#include "lower/tensor_copy.h"
#include "lower/tensor_kernels.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::lowering {
namespace {

constexpr int kFlatThreads = 256;
constexpr int64_t kCacheLineBytes = 64;
constexpr int64_t kMostPrefetchedLines = 64;

class Maker {
 public:
  explicit Maker(Context& context)
      : context_(context), program_(context.program), names_(names_in(program_)) {}

  Block make_top() {
    std::set<std::string> owned;
    for_each_loop(program_.body, [&](const Loop& loop, const Nest&) {
      owned.insert(loop.locals.begin(), loop.locals.end());
    });
    Block block;
    for (const auto& [name, temporary] : program_.temporaries) {
      if (!owned.contains(name)) declare(name, block);
    }
    return concat(std::move(block), make(program_.body));
  }

 private:
  Expr value_of(const Expr& expr) const { return substitute(expr, values_); }

  void declare(const std::string& name, Block& block) const {
    // The workspace needs no declaring, but `expand_rings` finds a ring's loop by it.
    const bool is_ring = program_.temporaries.at(name).ring > 1;
    if (is_ring || context_.module.buffers.at(name).space != Space::Workspace)
      block.emplace_back(Declare{name});
  }

  Block make(const Body& body) {
    Block block;
    for (const Node& node : body) {
      if (context_.after_barrier.contains(&node)) block.emplace_back(Barrier{});
      // Threads beyond those that a nest is bound to skip it, but not its barriers.
      const bool skips = !is_integer(active_, 1) && !waits(node);
      const Expr active = skips ? std::exchange(active_, boolean(true)) : boolean(true);
      append(block, guarded(active, make_node(node)));
      if (skips) active_ = active;
    }
    return block;
  }

  Block make_node(const Node& node) {
    const Loop* loop = node.loop();
    if (loop == nullptr) return make(*node.statement());
    if (!in_kernel_) return make(*loop);
    const Site first = sites_in(node, loops_).front();
    const std::string buffer = tensor_copy_buffer(context_, *first.statement);
    Block block;
    if (first.statement->tensorized && first.loops.size() == loops_.size() + MatrixProduct::kLoops) {
      block.push_back(make_product(context_, first, names_));
    } else if (!buffer.empty() && scope_depth(buffer, first.loops) == loops_.size()) {
      TensorCopyCode copy = make_tensor_copy(context_, buffer, *first.statement, loops_, names_);
      maps_.push_back(std::move(copy.map));
      block = std::move(copy.block);
    } else {
      return make(*loop);
    }
    substitute(block, values_);
    return block;
  }

  [[nodiscard]] bool waits(const Node& node) const {
    const Loop* loop = node.loop();
    return loop != nullptr &&
           (has_shared_ring(context_, *loop) || std::ranges::any_of(loop->body, [&](const Node& child) {
              return context_.after_barrier.contains(&child) || waits(child);
            }));
  }

  // Of the threads that a statement's digits do not tell apart, only the first stores to memory.
  [[nodiscard]] Expr is_elected(const Statement& statement) const {
    if (block_threads_ == 1 || context_.module.buffers.at(statement.array).space == Space::Private)
      return boolean(true);
    const Nest digits = thread_loops(loops_);
    Expr number = integer(0);
    int64_t told_apart = 1;
    for (const Loop* loop : digits) {
      number = number + value_of(var(loop->name) - loop->begin) * loop->marks.thread_stride;
      told_apart *= constant_extent(*loop).value_or(1);
    }
    return !digits.empty() && told_apart == digits.front()->marks.thread_count
               ? boolean(true)
               : equal(thread_index(), number);
  }

  // Whether several threads may reach one cell of the array from here.
  [[nodiscard]] bool is_contended(const std::string& array) const {
    if (context_.target.is_gpu) return context_.module.buffers.at(array).space != Space::Private;
    return std::ranges::any_of(slice(loops_, scope_depth(array, loops_)),
                               [](const Loop* loop) { return is_shared_out(*loop); });
  }

  Block make(Statement statement) const {
    change_expressions(statement, [&](const Expr& expr) { return simplify(value_of(expr)); });
    const Expr condition =
        conjunction(tidy_conditions(concat({is_elected(statement)}, statement.conditions)));
    const bool is_atomic = statement.is_atomic && is_contended(statement.array);
    const std::optional<Op> atomic = is_atomic ? atomic_form(statement) : std::nullopt;
    const Space space = context_.module.buffers.at(statement.array).space;
    Block block;
    block.emplace_back(Store{
        .buffer = statement.array,
        .subscripts = statement.subscripts,
        .value = atomic ? statement.value : combine(statement.reducer, target_of(statement), statement.value),
        .statement = statement.id,
        .origin = statement.origin,
        .atomic = atomic,
        .streams = statement.streams && !atomic && (space == Space::Argument || space == Space::Workspace)});
    return guarded(condition, std::move(block));
  }

  // One iteration of `loop`, with its variable standing for `value`.
  Block make_iteration(const Loop& loop, const Expr& value) {
    values_[loop.name] = value;
    loops_.push_back(&loop);
    Block block;
    for (const std::string& local : loop.locals) declare(local, block);
    for (const Prefetch& prefetch : loop.marks.prefetches) append(block, make(prefetch));
    append(block, make(loop.body));
    loops_.pop_back();
    values_.erase(loop.name);
    return block;
  }

  // Touches the box that an iteration will use, one element in each cache line.
  Block make(const Prefetch& prefetch) {
    const Loop& loop = *loops_.back();
    if (!context_.module.buffers.contains(prefetch.array)) return {};
    const Space space = context_.module.buffers.at(prefetch.array).space;
    const std::vector<Access> accesses = accesses_to(prefetch.array, sites_in(loop.body, loops_));
    if (accesses.empty() || space == Space::Private || space == Space::Shared ||
        accesses.front().cell->operands.empty() ||
        scope_depth(prefetch.array, accesses.front().site.loops) > loops_.size() ||
        (program_.temporaries.contains(prefetch.array) && program_.temporaries.at(prefetch.array).ring > 1)) {
      return {};
    }
    const Box box = footprint(program_, accesses, loops_.size());
    const int64_t line = kCacheLineBytes / bytes_of(program_.type_of(prefetch.array));
    Touch touch{prefetch.array};
    std::vector<For> nest;
    int64_t lines = 1;
    for (size_t axis = box.origin.size(); axis-- > 0;) {
      const int64_t step = nest.empty() ? line : 1;
      const int64_t count = std::clamp<int64_t>(ceil_div(as_integer(box.extent[axis]).value_or(1), step), 1,
                                                kMostPrefetchedLines / lines);
      lines *= count;
      const std::string name = fresh_name(fmt::format("{}_{}", prefetch.array, axis), names_);
      nest.push_back({.name = name, .begin = integer(0), .end = integer(count), .unroll = count});
      const Expr origin = substitute(box.origin[axis], {{loop.name, var(loop.name) + prefetch.distance}});
      touch.subscripts.insert(touch.subscripts.begin(), simplify(value_of(origin) + var(name) * step));
    }
    Block block{touch};
    for (For& level : nest) {
      level.body = std::move(block);
      block = {std::move(level)};
    }
    return block;
  }

  Block make_threads(const Loop& loop) {
    const int64_t extent = constant_extent(loop).value_or(0);
    if (extent == 0) return {};
    const Ranges block_range{{thread_index(), {0, block_threads_ - 1}}};
    const Expr digit =
        simplify(floor_mod(floor_div(thread_index(), loop.marks.thread_stride), extent), block_range);
    const bool outermost = thread_loops(loops_).empty();
    if (outermost) active_ = simplify(less(thread_index(), integer(loop.marks.thread_count)), block_range);
    Block block = make_iteration(
        loop, value_of(loop.begin) + (as_integer(digit) ? digit : name_digit(loop.name, digit)));
    if (outermost) active_ = boolean(true);
    return block;
  }

  // Digits are defined once, at the top of the kernel, under their loop's name unless that means something
  // else.
  Expr name_digit(const std::string& loop, const Expr& digit) {
    for (std::set<std::string> taken = serial_names_;;) {
      const std::string name = fresh_name(loop, taken);
      const auto known = std::ranges::find(digits_, name, &Let::name);
      if (known == digits_.end() && (name == loop || !names_.contains(name))) {
        digits_.push_back({name, digit});
        return var(name);
      }
      if (known != digits_.end() && known->value == digit) return var(name);
      taken.insert(name);
    }
  }

  Block make_chain_body(const Nest& chain) {
    append(loops_, slice(chain, 0, chain.size() - 1));
    Block block = make_iteration(*chain.back(), var(chain.back()->name));
    loops_.resize(loops_.size() + 1 - chain.size());
    return block;
  }

  Block make_parallel(const Loop& first) {
    const Nest chain = chain_of(first);
    For loop{.name = first.name,
             .begin = value_of(first.begin),
             .end = value_of(first.end),
             .sharing = first.marks.dynamic ? For::Sharing::Dynamic : For::Sharing::Static};
    if (chain.size() > 1) {
      loop.name = fresh_name("task", names_);
      loop.begin = integer(0);
      loop.end = value_of(iterations_of(chain));
      loop.body = define_variables(chain, var(loop.name), values_, names_);
    }
    append(loop.body, make_chain_body(chain));
    return {std::move(loop)};
  }

  Block make_launch(const Loop& first) {
    const Nest chain = chain_of(first);
    const bool flat = first.marks.mapping == Mapping::Parallel;
    const std::vector<Site> sites = sites_in(first.body);
    block_threads_ = flat ? 1 : bound_threads(first);
    // Whole warps hand buffers over, and whole warp groups trade registers.
    if (std::ranges::any_of(
            sites, [&](const Site& site) { return is_handed_over(program_, site.statement->array); }))
      block_threads_ = round_up(block_threads_, kWarpGroupThreads);
    serial_names_ = {first.name};
    for (const Loop* loop : loops_) serial_names_.insert(loop->name);
    const int most_threads = context_.target.gpu.threads_per_block;
    if (block_threads_ > context_.target.gpu.threads_per_cluster()) {
      fail("the block around {} has {} threads, and {} takes {}. Bind shorter loops.",
           sites.front().statement->id, block_threads_, to_string(context_.target),
           context_.target.gpu.threads_per_cluster());
    }
    Kernel kernel{.name = fmt::format("{}_kernel{}", program_.signature.name, context_.module.kernels.size()),
                  .threads = flat ? std::min(kFlatThreads, most_threads) : static_cast<int>(block_threads_)};
    for_each_loop(first.body, [&](const Loop& loop, const Nest&) {
      if (!is_thread(loop)) serial_names_.insert(loop.name);
    });
    for (const Loop* loop : loops_) {
      if (values_.at(loop->name) == var(loop->name)) kernel.captures.push_back(loop->name);
    }

    in_kernel_ = true;
    Block body = make_chain_body(chain);
    in_kernel_ = false;
    const Expr count = value_of(iterations_of(chain));
    if (flat) {
      kernel.body = run_one_iteration_a_thread(chain, kernel.threads, values_, names_, std::move(body));
    } else {
      for (Let& digit : std::exchange(digits_, {})) kernel.body.emplace_back(std::move(digit));
      append(kernel.body, run_iterations_of_a_block(chain, values_, names_, std::move(body)));
      kernel.cluster = static_cast<int>(blocks_of(cluster_loops(chain)));
      kernel.persistent = first.marks.persistent;
      kernel.maps = std::exchange(maps_, {});
    }
    visit(kernel.body, [&](const Instruction& instruction) {
      const auto* declared = instruction.as<Declare>();
      if (declared == nullptr || !context_.shared_offsets.contains(declared->buffer)) return;
      kernel.shared_bytes = std::max(kernel.shared_bytes, context_.shared_offsets.at(declared->buffer) +
                                                              shared_bytes(program_, declared->buffer));
    });
    block_threads_ = 1;
    const Launch launch{kernel.name, simplify(ceil_div(count, flat ? kernel.threads : 1))};
    context_.module.kernels.push_back(std::move(kernel));
    const auto condition = std::ranges::find_if(context_.launch_conditions, [&](const auto& entry) {
      return std::ranges::any_of(sites, [&](const Site& site) { return site.statement->id == entry.first; });
    });
    return guarded(condition != context_.launch_conditions.end() ? condition->second : boolean(true),
                   {launch});
  }

  Block make(const Loop& loop) {
    if (is_thread(loop)) return make_threads(loop);
    if (is_shared_out(loop) && context_.target.is_gpu) return make_launch(loop);
    const auto has_ring = [&](const std::string& local) {
      return program_.temporaries.at(local).ring > 1 || is_handed_over(program_, local);
    };
    const bool ringed = std::ranges::any_of(loop.locals, has_ring);
    if (is_shared_out(loop)) return make_parallel(loop);
    if (constant_extent(loop) == 1 && !ringed && loads_in(loop.begin).empty())
      return make_iteration(loop, value_of(loop.begin));

    const Marks& marks = loop.marks;
    For made{.name = loop.name, .begin = simplify(value_of(loop.begin)), .end = simplify(value_of(loop.end))};
    if (marks.unroll == Marks::kWhole || marks.lanes > 1) {
      made.unroll = constant_extent(loop).value_or(0);
    } else if (marks.unroll > 1) {
      made.unroll = marks.unroll;
    } else if (in_kernel_ &&
               has_loop(loop.body, [](const Loop& inner) { return inner.marks.unroll == Marks::kWhole; })) {
      made.unroll =
          1;  // the schedule has chosen what to unroll here; more would overflow the instruction cache
    }
    made.body = make_iteration(loop, var(loop.name));
    return {std::move(made)};
  }

  Context& context_;
  const Program& program_;
  std::set<std::string> names_;
  Nest loops_;
  Substitution values_;

  // Of the kernel in hand.
  bool in_kernel_ = false;
  int64_t block_threads_ = 1;
  Expr active_ = boolean(true);  // which threads take part, where no enclosing branch has settled that yet
  std::vector<Let> digits_;
  std::vector<TensorMap> maps_;
  std::set<std::string> serial_names_;
};

}  // namespace

void make_module(Context& context) {
  context.module.signature = context.program.signature;
  if (context.target.is_gpu) context.module.warp_size = context.target.gpu.warp_size;
  lay_out_buffers(context);
  context.module.host = Maker(context).make_top();
}

}  // namespace tw::lowering
