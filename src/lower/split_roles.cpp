// Gives the fills of `role load` to a warp group of their own. Both roles run the same loops, and each keeps
// its own place in each ring, so a ring runs on from one tile into the next.
//
//   for k:                 loader: for k: wait empty[slot]; fill s[slot], which ends full[slot]'s phase
//     fill s       to      others: for k: wait full[slot]; use s[slot]; each warp arrives at empty[slot]
//     use s
//
// Buffers that are used over the same stretch share their signals. If a fill is multicast, a slot is empty
// only when the warps of all blocks of the cluster have left it.
#include <array>
#include <utility>

#include "lower/blocks.h"
#include "lower/product.h"
#include "lower/slots.h"
#include "lower/swizzle.h"
#include "lower/tensor_kernels.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

constexpr int kMostRegisters = 240;

// Rings that are handed over together.
struct Channel {
  std::vector<std::string> buffers;
  int depth = 1;
  size_t first_use = SIZE_MAX;
  size_t last_use = 0;
  size_t first_fill = SIZE_MAX;
  Block by_tma;
  Block by_threads;
  int64_t bytes = 0;  // of TMA
  bool is_multicast = false;
  bool is_read_by_tensor_cores = false;
  bool is_read_by_threads = false;

  // One thread can speak for its warp, but compute-sanitizer's racecheck does not follow that from loads to
  // stores.
  [[nodiscard]] bool is_left_by_each_thread() const {
    return is_read_by_threads && !by_threads.empty() && !is_multicast;
  }
};

// A role's place in a ring.
struct Cursor {
  Counter slot;
  Counter phase;

  Cursor(Context& context, const std::string& name, int depth, Block& prologue)
      : slot(context, name + "_slot", depth, prologue), phase(context, name + "_phase", 2, prologue) {}

  [[nodiscard]] Block advance() const {
    return concat(slot.advance(), phase.advance(equal(slot.value(), integer(0))));
  }
};

template <typename Kind>
bool has(const Block& block, const std::function<bool(const Kind&)>& wanted) {
  return has_instruction(
      block, [&](const Instruction& it) { return it.as<Kind>() != nullptr && wanted(*it.as<Kind>()); });
}

class RoleSplitter {
 public:
  RoleSplitter(Context& context, Kernel& kernel)
      : context_(context), kernel_(kernel), threads_(kernel.threads) {}

  void run() {
    visit(kernel_.body, [&](const Instruction& instruction) {
      const auto* declare = instruction.as<Declare>();
      if (declare == nullptr || !temporary(declare->buffer).by_loader) return;
      has_loader_ = true;
      all_load_ = all_load_ || !temporary(declare->buffer).by_tma;
      registers_ = std::max(registers_, temporary(declare->buffer).loader_registers);
    });
    if (!has_loader_) return;
    Block loader = split(kernel_.body);
    loader = concat(std::move(loader_prologue_), std::move(loader));
    change_expressions(loader, [](const Expr& expr) {
      return rewrite(expr, [](const Expr& node) {
        return node->op == Op::ThreadIndex ? floor_mod(node, kLoaderThreads) : node;
      });
    });
    const Expr first_loader = integer(threads_ / kWarpThreads);
    if (!all_load_)
      loader = guarded(equal(warp_index(), first_loader), guarded(elected(), std::move(loader)));

    Block others = concat(std::move(prologue_), std::move(kernel_.body));
    rewrite(others, [&](Instruction instruction) -> Block {
      const auto* barrier = instruction.as<Barrier>();
      if (barrier == nullptr || barrier->scope != Barrier::Scope::Block) return {std::move(instruction)};
      return {Barrier{Barrier::Scope::Named, integer(kRoleBarrier), threads_}};
    });
    kernel_.threads += kLoaderThreads;
    move_registers(loader, others);

    const Barrier meeting{is_multicast_ ? Barrier::Scope::Cluster : Barrier::Scope::Block};
    inits_.emplace_back(Fence{Fence::Kind::Signals});
    kernel_.starts_early = may_start_early(others);
    if (kernel_.starts_early) {
      for (Block* role : {&loader, &others}) role->insert(role->begin(), Fence{Fence::Kind::Kernels});
    }
    kernel_.body = concat(std::move(declarations_),
                          {If{equal(thread_index(), integer(0)), std::move(inits_)}, meeting,
                           If{less_equal(first_loader, warp_index()), std::move(loader), std::move(others)}});
    // A block must outlive the last arrival at its signals.
    if (is_multicast_) kernel_.body.emplace_back(meeting);
  }

 private:
  [[nodiscard]] const Temporary& temporary(const std::string& name) const {
    return context_.program.temporaries.at(name);
  }

  // Its launch and its set-up then hide behind the end of the kernel before. That costs its pointers their
  // `restrict`, which matters if threads both load and store, and clusters that start one by one are placed
  // badly.
  [[nodiscard]] bool may_start_early(const Block& others) const {
    const auto is_global = [&](const std::string& buffer) {
      return contains(std::array{Space::Argument, Space::Workspace},
                      context_.module.buffers.at(buffer).space);
    };
    const auto loads = [&](const Store& store) {
      return std::ranges::any_of(loads_in(store.value),
                                 [&](const Expr& cell) { return is_global(cell->name); });
    };
    return kernel_.cluster == 1 && !(has<Store>(others, loads) && has<Store>(others, [&](const Store& store) {
                                       return is_global(store.buffer);
                                     }));
  }

  void move_registers(Block& loader, Block& others) const {
    const int at_start = context_.target.gpu.registers_per_multiprocessor / kernel_.threads / 8 * 8;
    const int spare =
        (at_start * kernel_.threads - registers_ * static_cast<int>(kLoaderThreads)) / threads_ / 8 * 8;
    if (registers_ == 0 || std::min(spare, kMostRegisters) <= at_start) return;
    loader.insert(loader.begin(), SetRegisters{registers_, false});
    others.insert(others.begin(), SetRegisters{std::min(spare, kMostRegisters), true});
  }

  // Leaves the other roles' part in `block`, and gives the loader's.
  Block split(Block& block) {
    std::vector<Channel> channels;
    for (const std::string& buffer :
         take_declared(block, [&](const std::string& name) { return temporary(name).by_loader; }))
      add_to_channels(block, buffer, channels);

    std::vector<Block> loader(block.size());
    std::vector<Block> before(block.size());
    std::vector<Block> after(block.size());
    for (Channel& channel : channels) {
      note_readers(block, channel);
      const std::string signals = add_signals(channel);
      loader[channel.first_fill] = fill(channel, signals);
      use(channel, signals, block, before[channel.first_use], after[channel.last_use]);
    }
    Block loaded;
    Block others;
    bool loads = !channels.empty();
    for (size_t index = 0; index < block.size(); ++index) {
      Instruction& instruction = block[index];
      append(loaded, std::move(loader[index]));
      if (instruction.as<Let>() != nullptr) loaded.push_back(instruction);
      if (auto* loop = instruction.as<For>()) {
        For own{loop->name, loop->begin, loop->end, loop->step, 1, loop->sharing, split(loop->body)};
        loads = loads || !own.body.empty();
        if (!own.body.empty()) loaded.emplace_back(std::move(own));
      }
      if (before[index].empty() && after[index].empty()) {
        others.push_back(std::move(instruction));
      } else {
        others.push_back(as_one(
            concat(concat(std::move(before[index]), {std::move(instruction)}), std::move(after[index]))));
      }
    }
    block = std::move(others);
    return loads ? loaded : Block{};
  }

  // Takes the buffer's fill out of the block, leaving an empty instruction so that positions stay.
  void add_to_channels(Block& block, const std::string& buffer, std::vector<Channel>& channels) {
    declarations_.emplace_back(Declare{buffer});
    Channel own{.depth = temporary(buffer).ring};
    const auto fills = [&](const TensorLoad& fill) { return fill.target->name == buffer; };
    Block fill;
    for (size_t index = 0; index < block.size(); ++index) {
      if (stores_to(block[index], buffer) || has<TensorLoad>({block[index]}, fills)) {
        fill.push_back(std::exchange(block[index], as_one({})));
        own.first_fill = std::min(own.first_fill, index);
      } else if (buffers_of(block[index]).contains(buffer)) {
        own.first_use = std::min(own.first_use, index);
        own.last_use = index;
      }
    }
    if (own.first_use == SIZE_MAX) return;
    const auto key = [](const Channel& it) { return std::tie(it.depth, it.first_use, it.last_use); };
    auto channel = std::ranges::find(channels, key(own), key);
    if (channel == channels.end()) channel = channels.insert(channel, own);
    channel->buffers.push_back(buffer);
    channel->first_fill = std::min(channel->first_fill, own.first_fill);
    channel->is_multicast =
        channel->is_multicast || has<TensorLoad>(fill, [](const TensorLoad& it) { return bool(it.ranks); });
    append(temporary(buffer).by_tma ? channel->by_tma : channel->by_threads, std::move(fill));
    if (temporary(buffer).by_tma)
      channel->bytes += panel_bytes(temporary(buffer)) *
                        ceil_div(temporary(buffer).shape.back()->integer, panel_width(temporary(buffer)));
  }

  static void note_readers(const Block& block, Channel& channel) {
    visit(block, [&](const Instruction& instruction) {
      const auto is_ours = [&](const Expr& cell) { return contains(channel.buffers, cell->name); };
      for (const Expr& expr : expressions_of(instruction)) {
        bool is_address = false;
        visit(expr, [&](const Expr& node) { is_address = is_address || node->op == Op::Address; });
        if (std::ranges::any_of(loads_in(expr), is_ours))
          (is_address ? channel.is_read_by_tensor_cores : channel.is_read_by_threads) = true;
      }
    });
  }

  static Expr full(const std::string& signals, const Expr& slot) {
    return load(signals, Type::U64, {integer(0), slot});
  }
  static Expr empty(const std::string& signals, const Expr& slot) {
    return load(signals, Type::U64, {integer(1), slot});
  }

  std::string add_signals(const Channel& channel) {
    const int64_t offset = kernel_.shared_bytes;
    kernel_.shared_bytes += signal_bytes(channel.depth);
    std::string signals =
        add_buffer(context_, channel.buffers.front() + "_signals",
                   {Type::U64, {integer(2), integer(channel.depth)}, Space::Shared, integer(offset)});
    context_.signalled[signals] = channel.buffers;
    is_multicast_ = is_multicast_ || channel.is_multicast;
    // A thread that fills arrives once for its stores, and once for its asynchronous copies.
    const int fillers = (channel.by_tma.empty() ? 0 : 1) +
                        (channel.by_threads.empty() ? 0 : 2 * static_cast<int>(kLoaderThreads));
    const int users = channel.is_left_by_each_thread()
                          ? threads_
                          : threads_ / kWarpThreads * (channel.is_multicast ? kernel_.cluster : 1);
    const Expr slot = var(fresh_name("slot", names_in(context_.program)));
    declarations_.emplace_back(Declare{signals});
    inits_.push_back(
        unrolled(slot->name, channel.depth,
                 {SignalInit{full(signals, slot), fillers}, SignalInit{empty(signals, slot), users}}));
    return signals;
  }

  Block fill(Channel& channel, const std::string& signals) {
    const Cursor cursor(context_, channel.buffers.front() + "_fill", channel.depth, loader_prologue_);
    const Expr done = full(signals, cursor.slot.value());
    // A signal starts as if the phase before its first had ended, so the first round finds every slot empty.
    Block block{SignalWait{empty(signals, cursor.slot.value()), integer(1) - cursor.phase.value()}};
    rewrite(channel.by_tma, [&](Instruction instruction) {
      if (auto* copy = instruction.as<TensorLoad>()) copy->signal = done;
      return Block{std::move(instruction)};
    });
    if (!channel.by_tma.empty()) {
      append(block, guarded(all_load_ ? equal(thread_index(), integer(0)) : boolean(true),
                            concat({SignalArrive{done, channel.bytes}}, channel.by_tma)));
    }
    if (!channel.by_threads.empty())
      append(block, concat(channel.by_threads, {SignalHold{done}, SignalArrive{done}}));
    for (const std::string& buffer : channel.buffers) {
      if (channel.depth > 1) add_slot(block, buffer, cursor.slot.value());
    }
    return concat(std::move(block), cursor.advance());
  }

  void use(const Channel& channel, const std::string& signals, Block& block, Block& before, Block& after) {
    const Cursor cursor(context_, channel.buffers.front(), channel.depth, prologue_);
    for (const std::string& buffer : channel.buffers) {
      if (channel.depth > 1) add_slot(block, buffer, cursor.slot.value());
    }
    before.emplace_back(SignalWait{full(signals, cursor.slot.value()), cursor.phase.value()});
    if (channel.is_read_by_tensor_cores && !channel.by_threads.empty()) before.emplace_back(Fence{});

    // A release may be put off until a product has finished, so it counts the slots for itself.
    const Counter used(context_, channel.buffers.front() + "_used", channel.depth, prologue_);
    const Expr lane = floor_mod(thread_index(), kWarpThreads);
    Block release{SignalArrive{empty(signals, used.value()), 0, channel.is_multicast ? lane : Expr()}};
    if (!channel.is_left_by_each_thread()) {
      release = guarded(channel.is_multicast ? less(lane, integer(kernel_.cluster)) : elected(),
                        std::move(release));
      if (channel.is_read_by_threads) release.insert(release.begin(), Barrier{Barrier::Scope::Warp});
    }
    append(after, concat({as_one(concat(std::move(release), used.advance()))}, cursor.advance()));
  }

  Context& context_;
  Kernel& kernel_;
  const int threads_;  // of the other roles
  bool has_loader_ = false;
  bool all_load_ = false;  // rather than one thread, which is enough to start TMA
  bool is_multicast_ = false;
  int registers_ = 0;
  Block declarations_, inits_, loader_prologue_, prologue_;
};

}  // namespace

void split_roles(Context& context) {
  for (Kernel& kernel : context.module.kernels) RoleSplitter(context, kernel).run();
}

}  // namespace tw::lowering
