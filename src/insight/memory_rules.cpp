#include "insight/memory_rules.h"

#include "support/algorithm.h"

namespace tw::insight {
namespace {

using census::Lane;
using census::Means;

constexpr int64_t kBanks = 32;
constexpr int64_t kWordBytes = 4;

/// The numbers of the aligned units that a lane touches, and one past them.
std::pair<int64_t, int64_t> units_of(const Lane& lane, int64_t unit_bytes) {
  return {floor_div(lane.address, unit_bytes), ceil_div(lane.address + lane.bytes, unit_bytes)};
}

int64_t distinct_units(const std::vector<Lane>& lanes, int64_t unit_bytes) {
  std::vector<std::pair<int64_t, int64_t>> runs;
  for (const Lane& lane : lanes) runs.push_back(units_of(lane, unit_bytes));
  std::ranges::sort(runs);
  int64_t count = 0;
  int64_t covered = std::numeric_limits<int64_t>::min();
  for (const auto& [begin, end] : runs) {
    if (end <= covered) continue;
    count += end - std::max(begin, covered);
    covered = end;
  }
  return count;
}

bool are_paired(const std::vector<Lane>& lanes, int distance) {
  return std::ranges::all_of(lanes, [&](const Lane& lane) {
    const auto partner = std::ranges::find(lanes, lane.number ^ distance, &Lane::number);
    return partner == lanes.end() || partner->address == lane.address;
  });
}

}  // namespace

Sectors sectors_of(const std::vector<Lane>& lanes, int64_t sector_bytes) {
  return {sector_bytes, distinct_units(lanes, sector_bytes),
          ceil_div(distinct_units(lanes, 1), sector_bytes)};
}

Banks banks_of(const std::vector<Lane>& lanes, const census::Access& access) {
  const int64_t lane_bytes = access.cell->lanes * bytes_of(access.cell->type);
  int64_t group = kBanks * kWordBytes / std::max(lane_bytes, kWordBytes);
  const bool is_load = !access.is_write && access.means == Means::Plain;
  if (group < kBanks && is_load && (are_paired(lanes, 1) || are_paired(lanes, 2))) group *= 2;

  std::map<int64_t, std::array<std::vector<int64_t>, kBanks>> words_by_group;
  for (const Lane& lane : lanes) {
    const auto [begin, end] = units_of(lane, kWordBytes);
    for (int64_t word = begin; word < end; ++word) {
      std::vector<int64_t>& words = words_by_group[lane.number / group][floor_mod(word, kBanks)];
      // Atomic updates of one word take turns.
      if (access.means == Means::Atomic || !contains(words, word)) words.push_back(word);
    }
  }
  Banks banks{.fewest = std::ssize(words_by_group), .group = static_cast<int>(group)};
  for (const auto& [number, words] : words_by_group) {
    int64_t ways = 0;
    for (const std::vector<int64_t>& of_bank : words) ways = std::max(ways, std::ssize(of_bank));
    banks.passes += ways;
    banks.ways = std::max(banks.ways, ways);
  }
  return banks;
}

}  // namespace tw::insight
