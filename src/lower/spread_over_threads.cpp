// Shares a block's Parallel loops, and its copies to and from shared memory, among its threads.
//
//   for k in 0..32, j in 0..128:       for k in 0..4, k_thread in 0..8 @thread(32)
//     sb[k,j] = b[..]             to     for j_thread in 0..32 @thread(1), j in 0..4 @vector(4)
//                                          sb[8*k + k_thread, 4*j_thread + j] = b[..]
//
// Each loop takes a factor of the block's threads. The factors give the fewest rounds, with neighbouring
// threads on neighbouring addresses. A copy moves the widest vectors that both of its ends allow.
#include "lower/kernels.h"
#include "lower/tensor_kernels.h"
#include "steps/split.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

constexpr int64_t kDefaultThreads = 256;
// Global memory is read in these (CUDA Best Practices Guide, "Coalesced Access").
constexpr int64_t kSectorBytes = 32;
constexpr int64_t kMostUnrolledRounds = 64;
// A loader has few registers for the addresses of unrolled copies.
constexpr int64_t kMostLoaderRounds = 16;
constexpr int64_t kLoaderUnrolling = 4;

struct Sharing {
  std::vector<int64_t> threads;  // for each loop
  double rounds = 1;
};

// `least` and `most` limit the threads of the last loop, whose iterations are the densest.
Sharing best_sharing(std::vector<int64_t> extents, int64_t threads, int64_t least, int64_t most) {
  if (extents.empty()) return {};
  const int64_t extent = extents.back();
  extents.pop_back();
  std::optional<Sharing> best;
  for (int64_t taken = std::min(threads, most); taken >= 1; --taken) {
    if (threads % taken != 0 || (best && taken < std::min(least, extent))) continue;
    Sharing sharing = best_sharing(extents, threads / taken, 1, threads);
    sharing.threads.push_back(std::min(taken, extent));
    sharing.rounds *= static_cast<double>(ceil_div(extent, taken));
    if (!best || sharing.rounds < best->rounds) best = std::move(sharing);
    if (extents.empty()) break;
  }
  return best.value_or(Sharing{});
}

// The one statement in a nest of plain loops, if it copies to or from shared memory.
const Statement* shared_copy(const Program& program, const Loop& first) {
  const Loop* loop = &first;
  for (; loop != nullptr; loop = loop->body.front().loop()) {
    if (loop->body.size() != 1 || loop->marks.mapping != Mapping::Sequential || !loop->locals.empty())
      return nullptr;
    const Statement* statement = loop->body.front().statement();
    if (statement == nullptr) continue;
    const auto is_in = [&](const std::string& array, Memory memory) {
      return program.temporaries.contains(array) && program.temporaries.at(array).memory == memory;
    };
    const std::vector<Expr> cells = concat(loads_in(statement->value), {target_of(*statement)});
    const auto any_in = [&](Memory memory) {
      return std::ranges::any_of(cells, [&](const Expr& cell) { return is_in(cell->name, memory); });
    };
    return statement->is_copy && any_in(Memory::Shared) && !any_in(Memory::Register) ? statement : nullptr;
  }
  return nullptr;
}

int widest_copy(const Context& context, const Statement& copy, const Loop& loop) {
  const std::vector<Expr> cells = concat(loads_in(copy.value), {target_of(copy)});
  int lanes = context.target.gpu.vector_bytes;
  for (const Expr& cell : cells)
    lanes = std::min(lanes, context.target.gpu.vector_bytes / bytes_of(cell->type));
  const auto fits = [&](const Expr& cell) {
    if (!mentions(cell, loop.name)) return true;
    const Expr first = substitute(cell, {{loop.name, loop.begin + var(loop.name) * lanes}});
    const int bytes = lanes * bytes_of(cell->type);
    const Expr aligned = alignment_condition(first, stored_shape(context.program, cell->name), lanes);
    // Where round sizes have gone to TMA, the widest copy is the narrowest that can still be asynchronous.
    const bool may_hold = context.launch_conditions.empty() || !is_loaded(context.program, copy) ||
                          bytes <= kNarrowestAsyncCopy;
    return is_contiguous(cell, loop.name) && as_integer(aligned).value_or(may_hold ? 1 : 0) != 0 &&
           (bytes <= argument_alignment(context) || context.program.argument(cell->name) == nullptr);
  };
  while (lanes > 1 && !(constant_extent(loop).value_or(1) % lanes == 0 && std::ranges::all_of(cells, fits)))
    lanes /= 2;
  return lanes;
}

class Spreader {
 public:
  Spreader(Context& context, const std::set<std::string>& names, int64_t threads, int64_t most_unrolled)
      : context_(context), threads_(threads), most_unrolled_(most_unrolled), names_(names) {}

  void spread_in(Body& body, const Nest& outer) {
    for (Node& node : body) {
      Loop* loop = node.loop();
      if (loop == nullptr || is_thread(*loop)) continue;
      const Statement* copy = shared_copy(context_.program, *loop);
      if (copy != nullptr && !tensor_copy_buffer(context_, *copy).empty()) continue;
      if (copy != nullptr && is_injective(*loop, outer)) {
        const bool is_loader = is_loaded(context_.program, *copy);
        Spreader(context_, names_, is_loader ? kLoaderThreads : threads_,
                 is_loader ? kMostLoaderRounds : most_unrolled_)
            .spread_copy(*loop, *copy);
      } else if (loop->marks.mapping == Mapping::Parallel) {
        spread(*loop, threads_);
      } else {
        spread_in(loop->body, concat(outer, {loop}));
      }
    }
  }

 private:
  // A copy's own loops are independent; those that it has gained from other steps may not be.
  [[nodiscard]] bool is_injective(const Loop& first, Nest outer) const {
    const Nest chain = chain_of(first);
    const Statement* copy = chain.back()->body.front().statement();
    return copy != nullptr && std::ranges::none_of(chain, [&](const Loop* loop) {
             const bool repeats = !mentions(target_of(*copy), loop->name) && constant_extent(*loop) != 1;
             const bool conflicts = repeats || carried_conflict(context_.program, *loop, outer);
             outer.push_back(loop);
             return conflicts;
           });
  }

  void spread_copy(Loop& first, const Statement& copy) {
    Loop* last = &first;
    while (last->body.front().loop() != nullptr) last = last->body.front().loop();
    if (last->marks.lanes == 1) last->marks.lanes = widest_copy(context_, copy, *last);
    const int64_t sector = kSectorBytes / bytes_of(copy.value->type);
    if (last == &first || is_contiguous(target_of(copy), last->name)) {
      spread(first, threads_);
      return;
    }
    // A warp of a transposing copy reads one sector of several rows, so that its stores fall in different
    // banks. Threads that the rows cannot use go to further sectors.
    const int64_t length = constant_extent(*last).value_or(0);
    int64_t rows = 1;
    for (const Loop* loop : chain_of(first)) rows *= loop == last ? 1 : constant_extent(*loop).value_or(1);
    const bool rows_suffice = rows * sector % threads_ == 0;
    if (!rows_suffice && length > sector && length % sector == 0 && last->marks.lanes == 1) {
      split_loop(*last, sector, fresh_name(last->name + "_sector", names_), std::string(last->name));
      Loop sectors{.name = last->name, .begin = last->begin, .end = last->end};
      *last = Loop(std::move(*last->body.front().loop()));
      sectors.body.emplace_back(std::move(first));
      first = std::move(sectors);
    }
    spread(first, sector);
  }

  void spread(Loop& first, int64_t most_across) {
    const Nest chain = chain_of(first);
    std::vector<int64_t> extents;
    for (const Loop* loop : chain) {
      extents.push_back(
          std::max<int64_t>(ceil_div(constant_extent(*loop).value_or(1 << 20), loop->marks.lanes), 1));
    }
    const Sharing sharing = best_sharing(extents, threads_, 8, chain.size() > 1 ? most_across : threads_);
    int64_t count = 1;
    for (const int64_t taken : sharing.threads) count *= taken;
    int64_t stride = count;
    Loop* loop = &first;
    for (const int64_t taken : sharing.threads) {
      stride /= taken;
      const int lanes = loop->marks.lanes;
      const std::string name = loop->name;
      const std::string digit = fresh_name(name + "_thread", names_);
      const std::string piece = fresh_name(name + "_vector", names_);
      split_loop(*loop, taken * lanes, name, "#");
      if (sharing.rounds <= static_cast<double>(most_unrolled_)) {
        loop->marks.unroll = Marks::kWhole;
      } else if (most_unrolled_ == kMostLoaderRounds) {
        loop->marks.unroll = kLoaderUnrolling;
      }
      loop = loop->body.front().loop();
      if (lanes > 1) {
        split_loop(*loop, lanes, digit, piece);
      } else {
        rename_loop(*loop, digit);
      }
      loop->marks = {.mapping = Mapping::Thread, .thread_stride = stride, .thread_count = count};
      if (lanes > 1) {
        loop = loop->body.front().loop();
        loop->marks.lanes = lanes;
      }
      loop = loop->body.front().loop();
    }
  }

  Context& context_;
  int64_t threads_;
  int64_t most_unrolled_;
  const std::set<std::string>& names_;
};

}  // namespace

void spread_over_threads(Context& context) {
  if (!context.target.is_gpu) return;
  const std::set<std::string> names = names_in(context.program);
  for_each_kernel(context.program.body, [&](Loop& kernel, const Nest& outer) {
    if (kernel.marks.mapping != Mapping::Grid) return;
    const int64_t usual = std::min<int64_t>(kDefaultThreads, context.target.gpu.threads_per_block);
    Spreader(context, names, has_loop(kernel.body, is_thread) ? bound_threads(kernel) : usual,
             kMostUnrolledRounds)
        .spread_in(kernel.body, concat(outer, {&kernel}));
  });
}

}  // namespace tw::lowering
