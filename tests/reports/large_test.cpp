// Arrays of more than 2^31 elements. Only a few rows are touched on a CPU, so little of the memory is real.
#include <sys/mman.h>

#include "reports/everywhere.h"
#include "runtime/gpu.h"

namespace tw {
namespace {

// The last rows start beyond 2^32.
constexpr int64_t kRows = 70001;
constexpr int64_t kColumns = 65537;
constexpr int64_t kCorner = 37;

class SparseBytes {
 public:
  SparseBytes()
      : start_(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1,
                    0)) {
    ensure(start_ != MAP_FAILED, "there is no address space");
    madvise(start_, kBytes, MADV_NOHUGEPAGE);
  }
  SparseBytes(const SparseBytes&) = delete;
  SparseBytes& operator=(const SparseBytes&) = delete;
  ~SparseBytes() { munmap(start_, kBytes); }

  [[nodiscard]] int8_t* data() const { return static_cast<int8_t*>(start_); }

 private:
  static constexpr size_t kBytes = kRows * kColumns;

  void* start_;
};

int8_t pattern(int64_t row, int64_t column) {
  return static_cast<int8_t>(1 + (7 * row + 3 * column) % 101);
}

struct LargeCase {
  std::string statement;
  bool transposes = false;
  std::vector<std::string> schedules;
};

const std::vector<LargeCase> kCases{
    {"arg y: i8[m,n]\ny[i,j] = x[i,j] + 1", false, {"", "parallel i; vectorize j 16", "parallel i j"}},
    {"arg y: i8[n,m]\ny[j,i] = x[i,j] + 1",
     true,
     {"split i 8; split j 8; reorder i0 j0 j1 i1; parallel i0; stage x at j0; vectorize y.i1"}},
    {"arg y: i8[m,n] column_major\ny[i,j] = x[i,j] + 1", true, {"parallel i"}}};

class LargeArrays : public CompilingTest, public testing::WithParamInterface<std::string> {};

TEST_P(LargeArrays, AreIndexedInTheirFarCorner) {
  const std::string corner = fmt::format(
      "domain {{[i,j]: m-{0}<=i<m and n-{0}<=j<n}}\nassume m, n >= {0}\narg x: i8[m,n]\n", kCorner);
  const Sizes sizes{{"m", kRows}, {"n", kColumns}};
  const SparseBytes x;
  for (int64_t i = kRows - kCorner; i < kRows; ++i) {
    for (int64_t j = kColumns - kCorner; j < kColumns; ++j) x.data()[i * kColumns + j] = pattern(i, j);
  }
  for (const auto& [statement, transposes, schedules] : kCases) {
    for (const std::string& schedule : schedules) {
      for (const Sizes& fixed : {Sizes{}, sizes}) {
        const SparseBytes y;
        build(scheduled(corner + statement, schedule, fixed), resolve_target(GetParam(), 2))
            ->run({.sizes = {kRows, kColumns}, .arrays = {x.data(), y.data()}}, nullptr);
        int wrong = 0;
        for (int64_t i = kRows - kCorner; i < kRows; ++i) {
          for (int64_t j = kColumns - kCorner; j < kColumns; ++j)
            wrong += y.data()[transposes ? j * kRows + i : i * kColumns + j] == pattern(i, j) + 1 ? 0 : 1;
        }
        EXPECT_EQ(wrong, 0) << statement << "\n" << schedule << "\n" << to_string(fixed);
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Targets, LargeArrays, testing::Values("interp", "cpu"), test_name);

TEST(LongAxis, IsRefusedWithTheLimit) {
  const Shape shape{int64_t{1} << 31};
  EXPECT_TRUE(
      fails_with("n = 2147483648 (from the shape of `x`) is out of range: sizes go up to 2130706432", [&] {
        bind_shapes(kernel_from("domain {[i]: 0<=i<n}\narg x: i8\ny[i] = x[i]").signature,
                    {{{"x", {Type::I8, shape}}}});
      }));
}

class GpuLargeArrays : public CompilingTest {
 protected:
  void SetUp() override {
    if (!is_runnable("cuda")) GTEST_SKIP() << "there is no CUDA device";
  }

  static void launch(const std::string& statements, const std::string& schedule, const Sizes& fixed,
                     std::vector<void*> arrays) {
    const Program kernel = kernel_from("domain {[i,j]: 0<=i<m and 0<=j<n}\n" + statements);
    const ScheduleChoice choice =
        schedule.empty() ? choose_schedule("recipe")
                         : ScheduleChoice{ScheduleChoice::Kind::Written, Source("k.sched", schedule)};
    build(make_variant(specialize(kernel, fixed), resolve_target("cuda"), choice))
        ->run({.sizes = {kRows, kColumns}, .arrays = std::move(arrays)}, nullptr);
    synchronize();
  }

  // Of the first and last rows, and those around 2^31 and 2^32 elements.
  static int count_wrong(const DeviceBuffer& y, bool is_transposed) {
    const int64_t length = is_transposed ? kRows : kColumns;
    std::vector<int8_t> row(length);
    int wrong = 0;
    for (const int64_t element : {int64_t{0}, int64_t{1} << 31, int64_t{1} << 32, kRows * kColumns - 1}) {
      const int64_t number = element / length;
      copy_to_host(row.data(), static_cast<const int8_t*>(y.data()) + number * length, row.size());
      for (int64_t place = 0; place < length; ++place)
        wrong += row[place] == (is_transposed ? pattern(place, number) : pattern(number, place)) + 1 ? 0 : 1;
    }
    return wrong;
  }
};

TEST_F(GpuLargeArrays, AreIndexedThroughout) {
  const DeviceBuffer x(kRows * kColumns);
  const DeviceBuffer y(kRows * kColumns);
  for (const Sizes& fixed : {Sizes{}, Sizes{{"m", kRows}, {"n", kColumns}}}) {
    launch("arg x: i8\nx[i,j] = 1 + (7*i + 3*j) % 101", "", fixed, {x.data()});
    for (const auto& [statement, transposes, schedules] : kCases) {
      for (const std::string& schedule : concat(schedules, {""})) {
        fill_device(y.data(), 0, y.bytes());
        launch("arg x: i8\n" + statement, schedule, fixed, {x.data(), y.data()});
        EXPECT_EQ(count_wrong(y, transposes), 0) << statement << "\n" << schedule << "\n" << to_string(fixed);
      }
    }
  }
}

}  // namespace
}  // namespace tw
