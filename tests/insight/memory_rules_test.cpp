#include <sstream>

#include "insight/examined.h"

namespace tw::insight {
namespace {

/// `place` gives a lane's address in units of its bytes, or -1 if it takes no part.
std::vector<census::Lane> warp(int64_t bytes, const std::function<int64_t(int)>& place) {
  std::vector<census::Lane> lanes;
  for (int lane = 0; lane < 32; ++lane) {
    if (const int64_t at = place(lane); at >= 0)
      lanes.push_back({.number = lane, .address = at * bytes, .bytes = bytes});
  }
  return lanes;
}

int64_t passes(int bytes, const std::function<int64_t(int)>& place, census::Access access = {}) {
  access.cell = load("tile", Type::U8, {integer(0)}, bytes);
  return banks_of(warp(bytes, place), access).passes;
}

TEST(Banks, LanesShareAWord) {
  EXPECT_EQ(passes(4, [](int) { return 7; }), 1);
  EXPECT_EQ(passes(2, [](int lane) { return lane; }), 1);
  EXPECT_EQ(passes(4, [](int lane) { return lane % 2 * 32; }), 2);
  EXPECT_EQ(passes(4, [](int) { return 7; }, {.is_write = true, .means = census::Means::Atomic}), 32);
}

TEST(Banks, WideLanesGoInHalvesAndQuarters) {
  EXPECT_EQ(passes(8, [](int lane) { return lane; }), 2);
  EXPECT_EQ(passes(16, [](int lane) { return lane; }), 4);
  EXPECT_EQ(passes(8, [](int lane) { return 16 * lane; }), 32);
  EXPECT_EQ(passes(16, [](int lane) { return 2 * lane; }), 8);
  EXPECT_EQ(passes(16, [](int lane) { return 9 * lane; }), 4);  // rows padded by 16 bytes
}

TEST(Banks, PairsOfLanesHalveALoadsPasses) {
  EXPECT_EQ(passes(8, [](int lane) { return lane / 2; }), 1);
  EXPECT_EQ(passes(16, [](int) { return 0; }), 2);
  EXPECT_EQ(passes(16, [](int lane) { return lane % 8; }), 4);
}

TEST(MemoryRules, GiveWhatNsightComputeMeasured) {
  std::istringstream recorded(read_file(source_tree() / "tests/insight/recorded/requests.txt"));
  int compared = 0;
  for (std::string line; std::getline(recorded, line);) {
    if (line.starts_with('#')) continue;
    std::istringstream words(line);
    std::string memory;
    std::string operation;
    int bytes = 0;
    int64_t measured = 0;
    words >> memory >> operation >> bytes >> measured;
    const auto place = [&](int /*lane*/) {
      int64_t next = 0;
      words >> next;
      return next;
    };
    const int64_t cost = memory == "shared" ? passes(bytes, place, {.is_write = operation == "store"})
                                            : sectors_of(warp(bytes, place), kSectorBytes).touched;
    EXPECT_EQ(cost, measured) << line;
    ++compared;
  }
  EXPECT_GE(compared, 100);
}

}  // namespace
}  // namespace tw::insight
