// The expected values are worked out from the hardware's rules: 32 lanes, sectors of 32 bytes, 32 banks of 4.
#include "codegen/codegen.h"
#include "codegen/tools.h"
#include "insight/examined.h"
#include "support/algorithm.h"

namespace tw::insight {
namespace {

using census::Means;
using Across = census::Request::Across;
using Subscripts = std::vector<int64_t>;

const Sizes kLarge{{"m", 4096}, {"n", 4096}};
const std::string kByRows = "split j 256; grid i j0; bind j1";

std::string through_shared(const std::string& options) {
  return "split i 32; split j 32; reorder i0 j0 i1 j1; grid i0 j0; bind i1 j1; stage x at j0 as tile[j1,i1] "
         "shared " +
         options;
}

// 32 lanes of 4 bytes are 128 bytes in a row.
TEST(Pattern, ConsecutiveFloatsTakeFourSectors) {
  const AccessPattern y = Examined(kTranspose, kLarge, "cuda:sm_80", kByRows).write("y");
  EXPECT_EQ(y.request.across, Across::Warp);
  ASSERT_EQ(y.request.lanes.size(), 32);
  for (const census::Lane& lane : y.request.lanes) EXPECT_EQ(lane.subscripts, (Subscripts{0, lane.number}));
  EXPECT_EQ(y.stride, 1);
  EXPECT_EQ(y.sectors->touched, 4);
  EXPECT_EQ(y.sectors->fewest, 4);
  EXPECT_EQ(y.judgement.summary, "Coalesced");
  EXPECT_EQ(y.count.value, 4096.0 * 4096);
  EXPECT_EQ(y.instance, "block 0, warp 0");
}

TEST(Pattern, AColumnTakesASectorForEachLane) {
  const AccessPattern x = Examined(kTranspose, kLarge, "cuda:sm_80", kByRows).read("x");
  for (const census::Lane& lane : x.request.lanes) EXPECT_EQ(lane.subscripts, (Subscripts{lane.number, 0}));
  EXPECT_EQ(x.stride, 4096);
  EXPECT_EQ(x.sectors->touched, 32);
  EXPECT_EQ(x.sectors->fewest, 4);
  EXPECT_EQ(x.judgement.grade, Grade::Poor);
}

// Lane t starts at byte 4 (stride t + offset).
TEST(Pattern, SectorsGrowWithTheStrideAndWithAnOffset) {
  for (const auto& [stride, offset, sectors] : std::vector<std::array<int, 3>>{
           {0, 0, 1}, {1, 1, 5}, {1, 8, 4}, {2, 0, 8}, {3, 0, 12}, {4, 0, 16}, {8, 0, 32}, {9, 0, 32}}) {
    const std::string kernel = fmt::format("domain {{[i]: 0<=i<1024}}\ny[i] = x[{}*i + {}]", stride, offset);
    const AccessPattern x = Examined(kernel, {}, "cuda:sm_80", "split i 128; grid i0; bind i1").read("x");
    EXPECT_EQ(x.stride, stride);
    EXPECT_EQ(x.sectors->touched, sectors) << kernel;
  }
}

// Lane t reads word 32 t + c of the tile, which is in bank c for every t.
TEST(Pattern, AColumnOfASquareTileIsA32WayConflict) {
  const Examined examined(kTranspose, kLarge, "cuda:sm_80", through_shared(""));
  const AccessPattern column = examined.read("tile");
  EXPECT_EQ(column.level, Level::Shared);
  EXPECT_EQ(column.stride, 32);
  EXPECT_EQ(column.banks->ways, 32);
  EXPECT_EQ(column.banks->passes, 32);
  EXPECT_EQ(column.banks->fewest, 1);
  EXPECT_EQ(column.judgement.summary, "32-way bank conflict");
  EXPECT_EQ(examined.write("tile").banks->ways, 1);
  EXPECT_EQ(examined.read("x").judgement.summary, "Coalesced");
}

// With rows of 32 + p words, lane t is in bank p t % 32, which gcd(p, 32) lanes share.
TEST(Pattern, PaddingDividesTheConflict) {
  for (const auto& [padding, ways] : std::map<int, int>{{1, 1}, {2, 2}, {4, 4}, {8, 8}, {33, 1}}) {
    const Examined examined(kTranspose, kLarge, "cuda:sm_80", through_shared(fmt::format("pad={}", padding)));
    EXPECT_EQ(examined.read("tile").banks->ways, ways) << padding;
  }
}

TEST(Pattern, AnUnscheduledKernelShowsTheIterationsOfItsInnermostLoop) {
  for (const auto& [target, consecutive] : std::map<std::string, int>{{"cpu:avx2", 1}, {"cuda:sm_80", 2}}) {
    const Examined examined(kProduct, cube(4096), target, "");
    const AccessPattern b = examined.read("b");
    EXPECT_EQ(b.request.across, Across::Iterations);
    EXPECT_EQ(b.request.loop->name, "k");
    EXPECT_EQ(b.request.lanes.at(15).subscripts, (Subscripts{15, 0}));
    EXPECT_EQ(b.sectors->touched, 16);
    EXPECT_EQ(b.judgement.grade, Grade::Poor);
    EXPECT_EQ(examined.read("a").sectors->touched, consecutive);  // 64 bytes
    EXPECT_EQ(examined.write("c").stride, 0);
  }
}

TEST(Pattern, ACpuVectorIsContiguousOrBroadcastOrGathered) {
  const Examined rows(kProduct, cube(512), "cpu:avx2", "reorder k j; vectorize j 8");
  const AccessPattern b = rows.read("b");
  EXPECT_EQ(b.request.across, Across::Vector);
  EXPECT_EQ(b.request.lanes.size(), 8);
  EXPECT_EQ(b.stride, 1);
  EXPECT_EQ(b.request.step, 32);
  EXPECT_EQ(rows.read("a").judgement.summary, "Broadcast");

  const AccessPattern x = Examined(kTranspose, kLarge, "cpu:avx2", "vectorize j 8").read("x");
  EXPECT_EQ(x.request.lanes.at(7).subscripts, (Subscripts{7, 0}));
  EXPECT_EQ(x.stride, 4096);
  EXPECT_EQ(x.sectors->touched, 8);
  EXPECT_TRUE(has_text(x.judgement.explanation, "8 separate loads"));
}

TEST(Pattern, ATriangleIsShownWhereTheWarpIsFull) {
  const std::string kernel = "domain {[i,j]: 0<=i,j<n}\narg x, y: f32[n,n]\ny[i,j] = x[i,j] if j <= i else 0";
  EXPECT_EQ(Examined(kernel, {{"n", 1024}}, "cuda:sm_80", kByRows).read("x").request.lanes.size(), 32);
}

TEST(Pattern, LanesBeyondTheEdgeTakeNoPart) {
  const AccessPattern y =
      Examined(kTranspose, {{"m", 3}, {"n", 10}}, "cuda:sm_80", "split j 32; grid i j0; bind j1").write("y");
  EXPECT_EQ(y.request.lane_count, 32);
  EXPECT_EQ(y.request.lanes.size(), 10);
  EXPECT_EQ(y.count.value, 30);
}

TEST(Pattern, AGatherFollowsTheGivenIndices) {
  const std::string kernel = "domain {[i]: 0<=i<64}\narg at: i32\narg x: f32[1000]\ny[i] = x[at[i]]";
  const Program program = kernel_from(kernel);
  std::vector<int32_t> indices(64);
  for (int i = 0; i < 64; ++i) indices[i] = 999 - 3 * i;
  Arguments arguments{.arrays = std::vector<void*>(3)};
  arguments.arrays[program.argument("at") - program.signature.arrays.data()] = indices.data();
  const AccessPattern given = Examined(kernel, {}, "cuda:sm_80", "bind i", arguments).read("x");
  EXPECT_TRUE(given.depends_on_data);
  EXPECT_EQ(given.stride, -3);

  const AccessPattern made_up = Examined(kernel, {}, "cuda:sm_80", "bind i").read("x");
  EXPECT_EQ(made_up.judgement.summary, "Scattered");
  EXPECT_TRUE(has_text(made_up.judgement.explanation, "only an example"));
}

TEST(Pattern, TheRecipesCopiesAndMatrixLoadsAreExplained) {
  std::map<Means, std::string> explained;
  for (const char* target : {"cuda:sm_80", "cuda:sm_90a"}) {
    const Examined examined(kHalfProduct, cube(4096), target, kRecipe);
    for (const AccessPattern& pattern : access_patterns_of(examined.subject)) {
      if (pattern.level == Level::Registers || pattern.count.value == 0) continue;
      explained[pattern.means] += pattern.judgement.explanation;
      if (pattern.means == Means::MatrixLoad)
        EXPECT_EQ(pattern.banks->passes, 4) << "the swizzle spares conflicts";
      if (pattern.means == Means::AsyncCopy && pattern.sectors) EXPECT_EQ(pattern.sectors->touched, 16);
      if (pattern.means == Means::Tma && pattern.level == Level::Global) EXPECT_EQ(pattern.stride, 4096);
    }
  }
  EXPECT_TRUE(has_text(explained[Means::AsyncCopy], "cp.async"));
  EXPECT_TRUE(has_text(explained[Means::MatrixLoad], "ldmatrix"));
  EXPECT_TRUE(has_text(explained[Means::Tma], "tensor memory accelerator"));
  EXPECT_TRUE(has_text(explained[Means::Wgmma], "descriptor"));
}

TEST(Pattern, EachMarkedLineOfTheSourceHasAPattern) {
  for (const char* target : {"cpu:avx2", "cuda:sm_80", "cuda:sm_90a", "hip:gfx942", "opencl"}) {
    const Examined examined(kProduct, {{"m", 1000}, {"n", 1208}, {"l", 904}}, target, kRecipe);
    const Module& module = examined.subject.module();
    std::set<std::pair<std::string, int>> marked;
    for (const SourceMark& mark : emit_source(module, examined.subject.target()).marks) {
      if (mark.kind == SourceMark::Kind::Loop) continue;
      const Buffer& buffer = module.buffers.at(mark.name);
      if (buffer.space != Space::Private && buffer.type == Type::F32) marked.emplace(mark.name, mark.line);
    }
    std::set<std::pair<std::string, int>> covered;
    for (const AccessPattern& pattern : access_patterns_of(examined.subject)) {
      if (module.buffers.at(pattern.name).space == Space::Private) continue;
      EXPECT_FALSE(pattern.lines.empty()) << target << " " << pattern.text;
      for (const int line : pattern.lines) covered.emplace(pattern.name, line);
    }
    EXPECT_EQ(covered, marked) << target;
  }
}

}  // namespace
}  // namespace tw::insight
