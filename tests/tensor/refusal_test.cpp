// What the steps for tensor cores refuse, and what lowering finds that a legal schedule cannot have.
#include "tensor/schedules.h"

namespace tw {
namespace {

const std::string kPlane = "domain {[i,j]: 0<=i<m and 0<=j<n}\n";

// It is the last step that is refused.
testing::AssertionResult is_refused(const std::string& kernel, const std::string& schedule,
                                    const std::string& words, Precision precision = Precision::Default) {
  Program program = kernel_from(kernel);
  program.precision = precision;
  const Schedule steps = schedule_from(schedule);
  const auto result = try_schedule(program, steps);
  if (!std::holds_alternative<Refusal>(result)) return testing::AssertionFailure() << "it is accepted";
  const std::string message = std::get<Refusal>(result).message();
  if (!message.starts_with(fmt::format("step {},", steps.size())) || !has_text(message, ".\n"))
    return testing::AssertionFailure() << "another step, or no remedy: " << message;
  return has_text(message, words);
}

TEST(Refusal, OfTensorize) {
  const std::string atom = "tensorize c wgmma.m64n16k16";
  EXPECT_TRUE(
      is_refused(kProduct, kSmall + "tensorize c wgmma.m64n12k16", "there is no atom `wgmma.m64n12k16`"));
  EXPECT_TRUE(is_refused(kProduct, kSmall + "tensorize c mma.m16n8k8", "does not take bf16 operands"));
  EXPECT_TRUE(is_refused(kProductDomain + "arg a, b: f64\nc[i,j] = sum(k, a[i,k]*b[k,j])", kSmall + atom,
                         "Try mma.m16n8k4"));
  EXPECT_TRUE(is_refused(kProductDomain + "arg a: f64\nc[i,j] = sum(k, a[i,k]*b[k,j])",
                         kSmall + "tensorize c mma.m16n8k4", "c is no f64 sum of products"));
  EXPECT_TRUE(is_refused(kProduct, kSmall + atom + " row_warps=2", "takes 4 warps along the rows"));
  EXPECT_TRUE(is_refused(kProduct, kSmall + atom + " row_warps=8",
                         "loop i1 has 64 iterations, and these warps cover 128"));
  EXPECT_TRUE(is_refused(kProduct, kSmall + atom + " column_warps=2", "loop j1 has 16 iterations"));
  EXPECT_TRUE(is_refused(kProduct, tiled(64, 16, 8) + atom, "loop k1 has 8 iterations"));
  EXPECT_TRUE(is_refused(kProduct, atom, "loop i has no constant bounds from 0"));
  EXPECT_TRUE(is_refused(kProduct, tiled(64, 16, 16) + "split j1 8; " + atom,
                         "are not its rows, its columns and its terms"));
  EXPECT_TRUE(
      is_refused(kProduct, tiled(64, 16, 16) + "stage a at i1; " + atom, "loop i1 holds more than c"));
  EXPECT_TRUE(
      is_refused(kPlane + "c[i] = sum(j, a[i,j]*b[j])", atom, "c has no tile of rows, columns and terms"));
  EXPECT_TRUE(
      is_refused(kProductDomain + "c[i,j] = max(k, a[i,k]*b[k,j])", atom, "c is no f32 sum of products"));
  EXPECT_TRUE(is_refused(kProductDomain + "arg b: f16\nc[i,j] = sum(k, a[i,k]*b[k,j])",
                         tiled(64, 16, 16) + atom, "a is f32 and b is f16"));
  EXPECT_TRUE(is_refused(kF32Product, tiled(64, 16, 16) + "tensorize c wgmma.m64n16k8",
                         "would cut the f32 operands of c"));
}

TEST(Refusal, OfRewritesThatWouldBreakAMark) {
  EXPECT_TRUE(is_refused(kProduct, kSmall + kSmallAtom + "split c.k1 8",
                         "are not its rows, its columns and its terms"));
  EXPECT_TRUE(is_refused(kProduct, kSmall + "tma sa; split sa.i1 8", "TMA only moves boxes"));
  EXPECT_TRUE(is_refused(kPlane + "<> t = 2*x[i,j]\ny[i,j] = t\nz[i,j] = x[i,j]", "lag z after t; inline t",
                         "t, which would be gone"));
}

TEST(Refusal, OfSwizzles) {
  EXPECT_TRUE(is_refused(kProduct, kSmall + "storage sa shared swizzle=48", "32, 64 or 128 bytes"));
  EXPECT_TRUE(
      is_refused(kProduct, kSmall + "storage sa shared pad=8", "needs shared memory without padding"));
  EXPECT_TRUE(
      is_refused(kProduct, tiled(12, 16, 16) + "stage a at k0 shared swizzle=32", "this is bf16[12,16]"));
}

TEST(Refusal, OfTma) {
  const std::string tiles = tiled(64, 16, 16);
  const std::string rows = "split j 16; stage y at j0 in y as sy shared; tma sy";
  EXPECT_TRUE(is_refused(kProduct, kSmall + "tma sums", "sums is no buffer in shared memory with one copy"));
  EXPECT_TRUE(
      is_refused(kProduct, tiles + "stage a at k0 as sa[k1,i1] shared; tma sa", "with the same dense axis"));
  EXPECT_TRUE(is_refused(kProduct, tiles + "stage a at k0 as sa shared f32; tma sa", "as it copies"));
  EXPECT_TRUE(is_refused("domain {[i,j]: 0<=j<=i<m}\ny[i,j] = x[i,j]", rows, "is no edge of y"));
  EXPECT_TRUE(is_refused(kPlane + "y[i,j] = x[i,j]\nz[i] = sum(j, y[i,j])",
                         "fission j; split y.j 16; stage y at j0 in y as sy shared; tma sy",
                         "z uses y too, and would not wait"));
  EXPECT_TRUE(is_refused(kPlane + "for i\ny[j] = x[i,j]\nend", rows, "and TMA keeps no order"));
}

TEST(Refusal, OfRole) {
  EXPECT_TRUE(
      is_refused(kProduct, kSmall + "role load sums", "sums is no copy in shared memory that is only read"));
  EXPECT_TRUE(is_refused(kProduct, kSmall + "role load sa registers=30", "multiples of 8"));
  EXPECT_TRUE(is_refused(kProduct, kSmall + "role store sa", "load"));
  EXPECT_TRUE(is_refused(kPlane + "<> t[i,j] = 2*x[i,j]\ny[i,j] = t[i,j]",
                         "fission j; split y.j 16; stage t at j0 in y as st shared; role load st",
                         "filling st needs t, which t writes inside loop i"));
}

TEST(Refusal, OfCluster) {
  EXPECT_TRUE(is_refused(kProduct, "cluster i", "a cluster"));
  EXPECT_TRUE(is_refused(kProduct, tiled(4, 4, 4) + "cluster i1 j1", "at most 8 blocks"));
  EXPECT_TRUE(is_refused(kProduct, "split k 2; cluster k1", "both update c["));
  EXPECT_TRUE(is_refused(kProduct, "grid i group=2 persistent", "a group needs two loops"));
}

TEST(Refusal, OfNarrow) {
  const std::string extracted = "extract c over i k as p; ";
  const std::string scaled = kProductDomain + "arg b: f16\nc[i,j] = sum(k, (a[i,k] + 1)*b[k,j])";
  EXPECT_TRUE(is_refused(scaled, extracted + "narrow p i8", "the type is f16 or bf16"));
  EXPECT_TRUE(
      is_refused(scaled, extracted + "narrow p bf16", "c does not multiply p by an element of type bf16"));
  EXPECT_TRUE(is_refused(scaled, extracted + "narrow p f16; narrow p f16", "p is no f32 temporary"));
  EXPECT_TRUE(is_refused(kTwoProducts, "narrow s bf16", "s is no f32 temporary that an assignment writes"));
}

TEST(Refusal, OfSplitOperands) {
  const std::string step = "split_operands c";
  EXPECT_TRUE(is_refused(kF32Product, step, "Ask for them with --precision split"));
  EXPECT_TRUE(
      is_refused(kProduct, step, "c is no f32 sum of products of two array elements", Precision::Split));
  EXPECT_TRUE(
      is_refused(kF32Product, "split k 4; " + step, "is not alone in a rectangular nest", Precision::Split));
  EXPECT_TRUE(is_refused(kProductDomain + "arg a: f32[m,l*min(n,1)]\nc[i,j] = sum(k, a[i,k]*b[k,j])", step,
                         "may be out of bounds where loop j is empty", Precision::Split));
}

TEST(Refusal, OfSpeculate) {
  EXPECT_TRUE(is_refused(kPlane + "arg x: f32[m,n]\ny[i] = sum(j, x[i-1,j]) if i > 0 else 0",
                         "speculate y_sum", "might use elements that do not exist"));
  EXPECT_TRUE(
      is_refused(kPlane + "if i == j\n<> t[i] = x[i,j]\nend\nassume m = n\ny[i] = t[i] {inames=i, dup=i}",
                 "speculate t", "both write t[0]"));
}

TEST(Refusal, OfLagAndTurns) {
  const std::string fused = "reorder o.t i r j; fuse t; fission x; ";
  EXPECT_TRUE(
      is_refused(kTwoProducts, fused + "lag s after o", "s is not the last nest of a sequential loop"));
  EXPECT_TRUE(
      is_refused(kTwoProducts, fused + "lag o after w", "w would use the next iteration's w before o"));
  EXPECT_TRUE(
      is_refused("domain {[i]: 0<=i<m}\ny[i] = x[i] {id=read, dep=*}\nx[i+1] = z[i] {id=write, dep=read}",
                 "lag write after read", "and the lag would swap the two"));
  EXPECT_TRUE(is_refused(kTwoProducts, "turns s", "s does not run on tensor cores"));
}

testing::AssertionResult does_not_fit(const std::string& kernel, const std::string& schedule,
                                      const std::string& words, const std::string& target = "cuda:sm_90a") {
  Program program = kernel_from(kernel);
  program.precision = Precision::Tf32;
  program = apply_schedule(program, schedule_from(schedule));
  return fails_with(words, [&] { lower_verified(program, parse_target(target)); });
}

const std::string kMarks = "grid i0 j0; " + kSmallAtom;

TEST(Misfit, OfOperands) {
  const std::string sums = tiled(64, 16, 16) + kSums;
  EXPECT_TRUE(does_not_fit(kProduct, sums + "stage a at k0 shared swizzle=32; stage b at k0 heap; " + kMarks,
                           "b_tile has to be in shared memory"));
  EXPECT_TRUE(
      does_not_fit(kProduct, sums + operands(32, 0) + kMarks, "cannot read sb[k1,j1] as it is stored"));
  EXPECT_TRUE(does_not_fit(kProduct, staged(64, 32, 16) + kMarks, "whose panels divide 16 elements"));
  EXPECT_TRUE(does_not_fit(kProduct, sums + kMarks, "padding leaves conditions in the tensorized statement"));
  EXPECT_TRUE(does_not_fit(kF32Product, sums + operands(64, 64) + "grid i0 j0; tensorize c wgmma.m64n16k8",
                           "cannot transpose tf32. Make k1 the last axis of sb"));
  EXPECT_TRUE(does_not_fit(kProduct, kSmall + "stage sa at k0 in c as ra[k1,i1] register; " + kMarks,
                           "c does not use ra as the threads of tensor cores hold it"));
}

TEST(Misfit, OfSums) {
  const std::string words = "sums has to be a whole block's tile of registers";
  EXPECT_TRUE(does_not_fit(kProduct, kSmall + "storage sums shared; " + kMarks, words));
  EXPECT_TRUE(does_not_fit(kProduct, kSmall + kMarks + "bind c.i1", words));
  EXPECT_TRUE(does_not_fit(kProduct, kSmall + kMarks + "split sums_out.j1 4",
                           "sums_out does not use sums as the threads"));
  const std::string tile =
      "domain {[g,i,j,k,x,y]: 0<=g<m and 0<=i,x<64 and 0<=j,k,y<16}\narg a, b: bf16\n"
      "<> c[g,i,j] = sum(k, a[g,i,k]*b[k,j])\n";
  const std::string schedule =
      "stage a at g shared swizzle=32; stage b at g shared swizzle=32; grid g; " + kSmallAtom;
  EXPECT_TRUE(
      does_not_fit(tile + "z[g,y] = sum(x, c[g,x,y])", schedule, "its iterations cannot go to the threads"));
  EXPECT_TRUE(
      does_not_fit(tile + "<> t = sum(y, c[g,x,y])\nz[g,x] = t", schedule, "so it needs a nest of its own"));
}

TEST(Misfit, OfMachines) {
  EXPECT_TRUE(
      does_not_fit(kProduct,
                   tiled(64, 8, 16) + kSums +
                       "stage a at k0 shared; stage b at k0 shared; grid i0 j0; tensorize c wgmma.m64n8k16",
                   "has no tensor cores that could stand in", "cuda:sm_80"));
  EXPECT_TRUE(does_not_fit(kProduct,
                           staged(256, 256, 16) + "grid i0 j0; tensorize c wgmma.m64n256k16 row_warps=16",
                           "the atom of c needs 154 registers, and each of 512 threads has 128"));
  EXPECT_TRUE(does_not_fit(
      kProduct, staged(128, 128, 64) + "grid i0 j0; tensorize c wgmma.m64n128k16; tma sa sb; ring sa sb 8",
      "bytes of shared memory"));
  EXPECT_TRUE(does_not_fit(kTwoProducts, kBothOnTensorCores + "tensorize s wgmma.m64n16k16",
                           "as the threads of tensor cores hold it"));
  EXPECT_TRUE(does_not_fit(kProduct,
                           staged(64, 256, 16) + "grid i0 j0; tensorize c wgmma.m64n64k16; bind sb.j1",
                           "c is tensorized for 128 threads, but its block has 256"));
}

}  // namespace
}  // namespace tw
