// Advice for a CPU. Taken in order, it leads a matrix product to
//
//   parallel j0;  for k0:  pack b;  for i0:  sums in registers;  for k1:  unrolled i1 x vectors of j1
#include "analysis/footprint.h"
#include "recipes/register_tile.h"
#include "server/coach.h"
#include "support/algorithm.h"

namespace tw::server {
namespace {

constexpr int64_t kTermsInCache = 256;
// A wide tile has few rows, which are not packed here and so compete for a few sets of the cache.
constexpr int kRegistersForAVector = 8;
// Independent chains of additions, to hide their latency.
constexpr int64_t kChainsOfASum = 4;

int64_t lanes_for(const Coach& coach) {
  return coach.target().cpu.vector_bytes / std::max(bytes_of(coach.statement().value->type), 4);
}

bool fits_registers(const Coach& coach, const Nest& tile) {
  const int64_t elements = coach.target().cpu.vector_registers * lanes_for(coach);
  return !tile.empty() && coach.volume(tile) < static_cast<double>(elements);
}

/// False if there is no such advice to give.
bool tile_for_registers(Coach& coach) {
  const std::optional<Roles> roles = coach.roles();
  if (!roles) return false;
  const Loop* row = roles->rows.back();
  const Loop* column = roles->columns.back();
  const bool is_small = fits_registers(coach, {row, column});
  if (is_small && coach.tile() == Nest{row, column}) return false;

  const CpuMachine& machine = coach.target().cpu;
  const int64_t lanes = lanes_for(coach);
  const int64_t vectors = std::min<int64_t>(machine.vector_registers / kRegistersForAVector,
                                            ceil_div(coach.extent(column), lanes));
  const RegisterTile tile = choose_register_tile(machine,
                                                 {.rows = static_cast<int64_t>(coach.volume(roles->rows)),
                                                  .columns = vectors * lanes,
                                                  .terms = coach.volume(roles->depth),
                                                  .type = coach.statement().value->type},
                                                 vectors);
  const std::string aim =
      fmt::format("A tile of {} x {} results fits the registers, where each load serves many of them.",
                  tile.rows, vectors * lanes);
  bool needs_splits = false;
  if (!is_small && coach.extent(row) > tile.rows)
    needs_splits |= coach.propose_split(row, {tile.rows}, aim + " This makes its rows.");
  if (!is_small && coach.extent(column) > vectors * lanes)
    needs_splits |= coach.propose_split(column, {vectors * lanes}, aim + " This makes its columns.");
  const std::optional<DepthCut> depth = coach.cut_depth(
      roles->depth, kTermsInCache, "Take the terms in blocks whose operands stay in the cache.");
  if (needs_splits || !depth) return true;

  Nest order = concat(roles->batch, slice(roles->columns, 0, roles->columns.size() - 1));
  append(order, concat(depth->outer, slice(roles->rows, 0, roles->rows.size() - 1)));
  append(order, concat(depth->inner, {row, column}));
  return coach.propose_order(
      order, "Put the tile innermost and its sum just outside, so that each term updates the whole tile.");
}

bool reads_densely(const Coach& coach, const Loop* loop) {
  return std::ranges::all_of(loads_in(coach.statement().value), [&](const Expr& load) {
    return !mentions(load, loop->name) || is_contiguous(load, loop->name);
  });
}

void sum_in_lanes(Coach& coach, const Loop* loop) {
  const int64_t lanes = lanes_for(coach);
  if (coach.extent(loop) < 2 * kChainsOfASum * lanes) return;
  const std::string& id = coach.statement().id;
  const std::string lane = coach.unused_name(id + "_lane");
  coach.propose(
      "vectorize",
      fmt::format("split {} {} -> {} {}\nrfactor {} {} as {} register\nvectorize {}.{} {}",
                  coach.refer({loop}), kChainsOfASum * lanes, coach.unused_name(id + "_strip"), lane, id,
                  lane, coach.unused_name(id + "_partial"), id, lane, lanes),
      "Each term waits for the one before. Give each lane a result of its own, and merge them at the end.",
      {loop->name});
}

void use_vectors(Coach& coach) {
  const Nest& loops = coach.loops();
  if (std::ranges::any_of(loops, [](const Loop* loop) { return loop->marks.lanes > 1; })) return;
  const auto dense = std::find_if(loops.rbegin(), loops.rend(), [&](const Loop* loop) {
    return coach.extent(loop) > 2 && is_contiguous(target_of(coach.statement()), loop->name) &&
           reads_densely(coach, loop);
  });
  if (dense == loops.rbegin()) {
    coach.propose("vectorize", fmt::format("vectorize {} {}", coach.refer({*dense}), lanes_for(coach)),
                  fmt::format("Along {}, the accesses of {} are to neighbouring elements, so one instruction "
                              "can do {} iterations.",
                              (*dense)->name, coach.statement().id, lanes_for(coach)),
                  {(*dense)->name});
  } else if (coach.is_reduced(loops.back()) && reads_densely(coach, loops.back())) {
    sum_in_lanes(coach, loops.back());
  } else if (dense != loops.rend()) {
    Nest order = loops;
    std::erase(order, *dense);
    coach.propose_order(
        concat(order, {*dense}),
        fmt::format("With {} innermost, memory is walked in order, and vectors become possible.",
                    (*dense)->name));
  }
}

/// Where the run of reduced loops around the tile begins.
size_t start_of_sum(const Coach& coach) {
  size_t first = coach.loops().size() - coach.tile().size();
  while (first > 0 && coach.is_reduced(coach.loops()[first - 1])) --first;
  return first;
}

/// An operand that the loop around the sum reads again and again, from rows that are far apart.
void pack_operands(Coach& coach) {
  const Nest& loops = coach.loops();
  const size_t sum = start_of_sum(coach);
  if (sum < 2 || coach.extent(loops[sum - 1]) < 4) return;
  for (const Expr& load : loads_in(coach.statement().value)) {
    if (coach.program().argument(load->name) == nullptr || mentions(load, loops[sum - 1]->name) ||
        !is_contiguous(load, loops.back()->name))
      continue;
    const Loop* at = loops[sum - 2];
    coach.propose(
        "stage",
        fmt::format("stage {} at {} as {} heap", load->name, coach.refer({at}),
                    coach.unused_name(load->name + "_packed")),
        fmt::format("Each {} reads the same scattered rows of {}. A dense copy of them stays in the cache.",
                    loops[sum - 1]->name, load->name),
        {at->name, load->name});
  }
}

void use_threads(Coach& coach) {
  const int threads = coach.target().threads;
  const Nest& loops = coach.loops();
  if (threads == 1 || coach.statement().is_copy || coach.mapped_to(Mapping::Sequential).size() < loops.size())
    return;
  for (size_t first = 0; first < std::min<size_t>(loops.size(), 2); ++first) {
    size_t end = first + 1;
    while (end < loops.size() && coach.volume(slice(loops, first, end)) < 2 * threads &&
           !coach.is_reduced(loops[end]))
      ++end;
    const Nest shared = slice(loops, first, end);
    if (coach.propose(
            "parallel", "parallel " + coach.refer(shared),
            fmt::format("These iterations are independent, so the {} threads can share them.", threads),
            names_of(shared)))
      return;
  }
}

}  // namespace

void advise_for_cpu(Coach& coach) {
  if (tile_for_registers(coach)) return;
  use_vectors(coach);
  const std::string unrolled = "A tile can live in registers only if its subscripts are constants.";
  if (fits_registers(coach, coach.tile())) {
    coach.propose_unrolling(slice(coach.tile(), 0, coach.tile().size() - 1), unrolled);
    if (const size_t sum = start_of_sum(coach); sum > 0)
      coach.propose_sums_in_registers(coach.loops()[sum - 1]);
    pack_operands(coach);
  }
  // The copy that empties a tile of registers.
  if (const Expr& value = coach.statement().value; coach.statement().is_copy && value->op == Op::Load &&
                                                   coach.memory_of(value->name) == Memory::Register) {
    Nest rows = slice(coach.loops(), 0, coach.loops().size() - 1);
    std::erase_if(rows, [&](const Loop* loop) { return !mentions(value, loop->name); });
    coach.propose_unrolling(rows, unrolled);
  }
  use_threads(coach);
}

}  // namespace tw::server
