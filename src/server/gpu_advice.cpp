// Advice for a GPU. Taken in order, it leads a matrix product to
//
//   grid i0, j0;  sums in registers;  for k0:  rings of a and b in shared memory;
//   threads i1, j1;  k1, i2, j2 unrolled
#include "server/coach.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw::server {
namespace {

constexpr int64_t kThreadsOfASide = 16;
constexpr int64_t kMostElementsOfASide = 8;
constexpr int64_t kTermsInShared = 16;

/// One side of a contraction's result: the loops over blocks, their threads, and a thread's elements.
struct SideLevels {
  Nest blocks, threads, elements;
};

/// Advises a split if one is missing, and then gives nothing.
std::optional<SideLevels> cut_into_levels(Coach& coach, const Nest& side, int64_t elements,
                                          const std::string& noun) {
  const std::string reason = fmt::format(
      "A block takes {} {} of the result, and each of its threads {}, so that what is loaded serves many "
      "results.",
      kThreadsOfASide * elements, noun, elements);
  const size_t last = side.size() - 1;
  if (coach.extent(side[last]) > kMostElementsOfASide) {
    const bool fills_blocks = coach.extent(side[last]) > kThreadsOfASide * elements;
    if (coach.propose_split(
            side[last],
            fills_blocks ? std::vector{kThreadsOfASide * elements, elements} : std::vector{elements}, reason))
      return std::nullopt;
  }
  if (last == 0) return SideLevels{.elements = side};
  if (coach.extent(side[last - 1]) > kThreadsOfASide &&
      coach.propose_split(side[last - 1], {kThreadsOfASide}, reason))
    return std::nullopt;
  return SideLevels{slice(side, 0, last - 1), {side[last - 1]}, {side[last]}};
}

void tile_for_threads(Coach& coach, const Roles& roles) {
  // Large tiles load less, but there have to be enough of them for the device.
  const double large = kThreadsOfASide * kMostElementsOfASide;
  const double tiles = coach.volume(concat(concat(roles.batch, roles.rows), roles.columns)) / (large * large);
  const int64_t elements =
      tiles >= coach.target().gpu.multiprocessors ? kMostElementsOfASide : kMostElementsOfASide / 2;
  const std::optional<SideLevels> rows = cut_into_levels(coach, roles.rows, elements, "rows");
  const std::optional<SideLevels> columns = cut_into_levels(coach, roles.columns, elements, "columns");
  const std::optional<DepthCut> depth = coach.cut_depth(
      roles.depth, kTermsInShared, "Take the terms in tiles whose operands fit shared memory.");
  if (!rows || !columns || !depth) return;

  const Nest blocks = concat(concat(roles.batch, rows->blocks), columns->blocks);
  const Nest threads = concat(rows->threads, columns->threads);
  const Nest inner = concat(concat(depth->inner, rows->elements), columns->elements);
  if (coach.propose_order(concat(concat(concat(blocks, depth->outer), threads), inner),
                          "Blocks go outermost, then the tiles of terms, then threads, and a thread's own "
                          "results innermost."))
    return;
  if (!blocks.empty() && coach.mapped_to(Mapping::Grid).empty()) {
    coach.propose("grid", "grid " + coach.refer(blocks),
                  "Each tile of the result is independent, so it can have a block.", names_of(blocks));
  } else if (!threads.empty()) {
    coach.propose("bind", "bind " + coach.refer(threads),
                  fmt::format("So far one thread does all of a block's work. This shares it among {}.",
                              coach.volume(threads)),
                  names_of(threads));
  }
}

void spread_over_threads(Coach& coach) {
  const Nest& loops = coach.loops();
  auto end = static_cast<size_t>(
      std::ranges::find_if(loops, [&](const Loop* loop) { return coach.is_reduced(loop); }) - loops.begin());
  for (; end > 0; --end) {
    const Nest shared = slice(loops, 0, end);
    if (coach.propose("parallel", "parallel " + coach.refer(shared),
                      "So far a single thread does all of this. These iterations are independent, so each "
                      "can have its own.",
                      names_of(shared)))
      return;
  }
}

/// `at` is the loop just around the threads.
void share_operands(Coach& coach, const Loop* at, const Nest& threads) {
  std::vector<std::string> unbuffered;
  bool is_all_shared = true;
  for (const Expr& load : loads_in(coach.statement().value)) {
    const std::string& array = load->name;
    if (coach.memory_of(array) == Memory::Shared && contains(at->locals, array) &&
        coach.program().temporaries.at(array).ring == 1)
      append_unique(unbuffered, array);
    const auto is_indifferent = [&](const Loop* loop) { return !mentions(load, loop->name); };
    if (coach.memory_of(array) != Memory::Automatic || std::ranges::none_of(threads, is_indifferent))
      continue;
    is_all_shared &= !coach.propose(
        "stage",
        fmt::format("stage {} at {} as {} shared", array, coach.refer({at}),
                    coach.unused_name(array + "_shared")),
        fmt::format(
            "Many threads read the same elements of {}. Let the block load them once, into shared memory.",
            array),
        {at->name, array});
  }
  if (is_all_shared && !unbuffered.empty() && coach.is_reduced(at)) {
    coach.propose("ring", fmt::format("ring {} 2", join(unbuffered, " ")),
                  "Load the next tiles while these are used, so that threads do not wait for memory.",
                  concat(unbuffered, {at->name}));
  }
}

}  // namespace

void advise_for_gpu(Coach& coach) {
  const Nest& loops = coach.loops();
  if (coach.statement().is_copy || coach.statement().tensorized) return;
  if (const std::optional<Roles> roles = coach.roles(); roles && coach.mapped_to(Mapping::Parallel).empty())
    return tile_for_threads(coach, *roles);
  if (coach.mapped_to(Mapping::Sequential).size() == loops.size()) return spread_over_threads(coach);

  const Nest blocks = coach.mapped_to(Mapping::Grid);
  const Nest threads = coach.mapped_to(Mapping::Thread);
  if (!threads.empty()) advise_on_padding(coach);
  if (threads.empty() || coach.tile().empty()) return;
  const auto outside = std::ranges::find(loops, threads.front());
  coach.propose_unrolling({outside, loops.end()},
                          "A thread's results can live in registers only if their subscripts are constants.");
  coach.propose_binding_of_readers();
  if (!blocks.empty()) coach.propose_sums_in_registers(blocks.back());
  if (outside != loops.begin()) share_operands(coach, *(outside - 1), threads);
}

}  // namespace tw::server
