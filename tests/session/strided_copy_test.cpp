#include "session/strided_copy.h"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <numeric>

#include "frontend/frontend.h"
#include "session/coverage.h"

namespace tw {
namespace {

using Numbers = std::vector<int64_t>;

struct Placement {
  int64_t first;
  Numbers strides;
};

class StridedCopy : public testing::TestWithParam<const char*> {
 protected:
  /// Of 3 by 5 elements of 4 bytes. The simulator also objects to a race or a stray access.
  static void expect_copied(const Placement& to, const Placement& from) {
    std::vector<uint8_t> source(250);
    std::iota(source.begin(), source.end(), 1);
    std::vector<uint8_t> got(250);
    std::vector<uint8_t> wanted(250);
    const auto place = [](const Placement& array, int i, int j) {
      return array.first + i * array.strides[0] + j * array.strides[1];
    };
    for (int i = 0; i < 3; ++i) {
      for (int j = 0; j < 5; ++j) std::copy_n(&source[place(from, i, j)], 4, &wanted[place(to, i, j)]);
    }
    copy_strided({&got[to.first], to.strides}, {&source[from.first], from.strides}, Numbers{3, 5}, 4,
                 parse_target(GetParam()));
    EXPECT_EQ(got, wanted);
  }
};

TEST_P(StridedCopy, MovesTheElementsAndNothingBetweenThem) {
  const Placement dense{0, {20, 4}};
  for (const Placement& other :
       {Placement{0, {4, 12}}, {8, {68, 12}}, {200, {-44, -8}}, {1, {35, 7}}, {2, {30, 6}}}) {
    expect_copied(dense, other);
    expect_copied(other, dense);
  }
  expect_copied(dense, {4, {0, 8}});
}

TEST_P(StridedCopy, TakesOneElementOrNone) {
  int64_t to = 0;
  int64_t from = 7;
  copy_strided({&to, Numbers{8}}, {&from, Numbers{8}}, Numbers{0}, 8, parse_target(GetParam()));
  EXPECT_EQ(to, 0);
  copy_strided({&to, {}}, {&from, {}}, {}, 8, parse_target(GetParam()));
  EXPECT_EQ(to, 7);
}

TEST_P(StridedCopy, ReachesFurtherThanASizeCan) {
  constexpr int64_t kStride = int64_t{1} << 31;
  constexpr size_t kBytes = 2 * kStride + 1;
  void* mapping =
      ::mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  ASSERT_NE(mapping, MAP_FAILED);
  auto* far = static_cast<uint8_t*>(mapping);
  std::vector<uint8_t> near{1, 2, 3};
  copy_strided({far + 2 * kStride, Numbers{-kStride}}, {near.data(), Numbers{1}}, Numbers{3}, 1,
               parse_target(GetParam()));
  EXPECT_EQ((std::vector<uint8_t>{far[2 * kStride], far[kStride], far[0]}), near);
  ::munmap(mapping, kBytes);
}

INSTANTIATE_TEST_SUITE_P(On, StridedCopy, testing::Values("cpu", "sim:sm_90a"));

bool overwrites_y(const std::string& statements, const std::string& domain = "0<=i<m and 0<=j<n") {
  const Program program = parse_kernel({"k", "domain {[i,j]: " + domain + "}\n" + statements}).program;
  return overwrites_all_of(program, *program.argument("y"));
}

TEST(Coverage, IsProvedForMapsAndReductions) {
  EXPECT_TRUE(overwrites_y("y[j,i] = x[i,j]"));
  EXPECT_TRUE(overwrites_y("y[i] = sum(j, x[i,j])"));
}

TEST(Coverage, IsDeniedWhereAnElementMayBeLeftOrRead) {
  EXPECT_FALSE(overwrites_y("y[i,j] = x[i,j]", "1<=i<m and 0<=j<n"));
  EXPECT_FALSE(overwrites_y("y[i] = sum(j, x[j])", "0<=j<i<m"));
  EXPECT_FALSE(overwrites_y("y[2*i,j] = x[i,j]"));
  EXPECT_FALSE(overwrites_y("y[i,j] = 1 {if=x[i,j] > 0}"));
  EXPECT_FALSE(overwrites_y("<> t = x[i,j] > 0\ny[i,j] = 1 {if=t}"));
  EXPECT_FALSE(overwrites_y("y[at[i,j]] = 1"));
  EXPECT_FALSE(overwrites_y("y[i,j] += 1"));
  EXPECT_FALSE(overwrites_y("arg y: strides[ld,1]\ny[i,j] = x[i,j]"));
}

}  // namespace
}  // namespace tw
