// The loop trees that the front end builds.
#include "ir/tree.h"
#include "common/source_tree.h"
#include "frontend/kernels.h"
#include "support/files.h"

namespace tw {
namespace {

std::string example(const std::string& name) {
  return read_file(source_tree() / "examples" / name);
}

TEST(Examples, AllParseWithoutWarnings) {
  int count = 0;
  for (const auto& entry : std::filesystem::directory_iterator(source_tree() / "examples")) {
    if (entry.path().extension() != ".tw") continue;
    const ParsedKernel kernel = parse_kernel({entry.path(), read_file(entry.path())});
    verify(kernel.program);
    EXPECT_EQ(kernel.program.signature.name, entry.path().stem());
    EXPECT_EQ(join(kernel.warnings, "\n"), "");
    ++count;
  }
  EXPECT_GE(count, 6);
}

TEST(Tree, MatrixProductIsOneStatement) {
  EXPECT_EQ(arrays_of(example("matmul.tw")), "f32 a[m,l], f32 b[l,n], f32 c[m,n]");
  EXPECT_EQ(tree_of(example("matmul.tw")), R"(
for i in 0..m
  for j in 0..n
    for k in 0..l
      c: c[i,j] = sum(k, a[i,k]*b[k,j])
)");
}

TEST(Tree, EpilogueLiftsTheReduction) {
  EXPECT_EQ(tree_of(example("dense_layer.tw")), R"(
for i in 0..m
  for j in 0..n
    local c_sum: f32
    for k in 0..l
      c_sum: c_sum = sum(k, a[i,k]*b[k,j])
    c: c[i,j] = maximum(c_sum + bias[j], 0)
)");
}

TEST(Tree, AttentionSplitsOneInameWhereResultsAreNeeded) {
  EXPECT_EQ(tree_of(example("attention.tw")), R"(
for b in 0..B
  for h in 0..H
    for i in 0..N
      local p: f32[M]
      local s: f32[M]
      local top: f32
      local total: f32
      for j in 0..M
        local s_sum: f32
        for d in 0..D
          s_sum: s_sum = sum(d, q[b,h,i,d]*k[b,h,j,d]) where j <= i
        s: s[j] = s_sum / sqrt(f32(D)) if j <= i else -inf
        top: top = max(j, s[j])
      for j in 0..M
        p: p[j] = exp(s[j] - top)
        total: total = sum(j, p[j])
      for e in 0..D
        for j in 0..M
          o: o[b,h,i,e] = sum(j, p[j] / total*v[b,h,j,e])
)");
}

TEST(Nesting, BlocksComeFirstAndThenTheDomainsOrder) {
  EXPECT_TRUE(has(tree_of(kGrid + "y[j,i] = 1"), "\nfor i in 0..m\n  for j"));
  EXPECT_TRUE(has(tree_of(kGrid + "for j\ny[i,j] = 1\nend"), "\nfor j in 0..n\n  for i"));
  EXPECT_TRUE(has(tree_of(kGrid + "y = sum((j,i), x[i,j])"), "\nfor j in 0..n\n  for i"));
}

TEST(Nesting, ALoopWithMoreStatementsGoesOutside) {
  EXPECT_EQ(tree_of(kGrid + "<> t = b[j]\nc[i,j] = a[i]*t"), R"(
for j in 0..n
  local t: f32
  t: t = b[j]
  for i in 0..m
    c: c[i,j] = a[i]*t
)");
}

TEST(Nesting, AStatementOutsideALoopRunsEarlyRatherThanSplitIt) {
  EXPECT_EQ(tree_of(kLine + "a[i] = 1\n<> s = 2\nb[i] = a[i]*s"), R"(
local s: i32
s: s = 2
for i in 0..n
  a: a[i] = 1
  b: b[i] = a[i]*f32(s)
)");
}

TEST(Nesting, OnlyTheLoopThatWaitsForItselfIsSplit) {
  EXPECT_EQ(tree_of(kGrid + "<> t = x[i]\n<> top = max(j, w[j])\n<> s = sum(j, w[j]/top)\ny[i] = t*s"), R"(
local s: f32
local top: f32
for j in 0..n
  top: top = max(j, w[j])
for j in 0..n
  s: s = sum(j, w[j] / top)
for i in 0..m
  local t: f32
  t: t = x[i]
  y: y[i] = t*s
)");
}

TEST(Nesting, AScalarStaysWithItsReaderWhenALoopSplits) {
  EXPECT_EQ(tree_of(kLine + "<> top = max(i, x[i])\n<> w = 2*v[i]\nz = sum(i, w*top)"), R"(
local top: f32
for i in 0..n
  top: top = max(i, x[i])
for i in 0..n
  local w: f32
  w: w = 2*v[i]
  z: z = sum(i, w*top)
)");
}

TEST(Nesting, ReadingAheadWaitsForATemporaryButNotForAnArgument) {
  EXPECT_TRUE(has(tree_of(kLine + "<> t[i] = x[i]\ny[i] = t[n-1-i]"), "t[i] = x[i]\nfor i in 0..n\n  y:"));
  EXPECT_TRUE(has(tree_of(kLine + "t[i] = x[i]\ny[i] = t[n-1-i]"), "t[i] = x[i]\n  y:"));
}

TEST(Nesting, DupGivesAStatementItsOwnLoop) {
  EXPECT_EQ(tree_of(kLine + "t[i] = x[i]\ny[i] = t[n-1-i] {dup=i->r}"), R"(
for i in 0..n
  t: t[i] = x[i]
for r in 0..n
  y: y[r] = t[n - r - 1]
)");
}

TEST(Bounds, ComeFromTheProjectedDomain) {
  EXPECT_TRUE(has(tree_of("domain {[i,j]: 0<=j<=i<n}\ny[i,j] = 1"), "for i in 0..n\n  for j in 0..i + 1\n"));
  EXPECT_TRUE(has(tree_of("domain {[i,j]: 0<=j<i<n}\ny[i] = 1"), "for i in 1..n\n"));
  EXPECT_TRUE(has(tree_of("domain {[i,j]: 0<=i,j<n and i-1<=j<=i+1}\ny[i,j] = 1"),
                  "for j in maximum(i - 1, 0)..minimum(n, i + 2)\n"));
  EXPECT_TRUE(has(tree_of("domain {[i]: 0 <= i < n/2}\ny[i] = 1"), "for i in 0..(n + 1) // 2\n"));
  EXPECT_TRUE(has(tree_of("domain {[i]: 0 <= floor(i/2) < n}\ny[i] = 1"), "for i in 0..2*n\n"));
  EXPECT_TRUE(has(tree_of("domain {[i]: 0<=i<n and i<m}\nassume n<=m\ny[i] = 1"), "for i in 0..n\n"));
}

TEST(Bounds, LeaveTheRestAsConditions) {
  EXPECT_TRUE(has(tree_of("domain {[i]: 0<=i<n and exists a: i = 3a}\ny[i] = 1"), "where i == 3*(i // 3)\n"));
  EXPECT_TRUE(has(tree_of("domain {[i]: 0<=i<n and n mod 4 = 0}\ny[i] = 1"), "where n % 4 == 0\n"));
  EXPECT_TRUE(
      has(tree_of("domain {[i]: 0<=i<n and i mod 2 = 1}\ny = sum(i, x[i])"), "x[i] where i % 2 == 1)\n"));
}

TEST(Bounds, KeepAConditionOnSizesThatASubscriptNeeds) {
  EXPECT_TRUE(has(tree_of(kGrid + "y[i] = x[i,0] + sum(j, x[i,j])"), "y[i] = x[i,0] + y_sum where 0 < n\n"));
}

TEST(Bounds, FromDataAlwaysHaveAValue) {
  EXPECT_EQ(tree_of(kLine +
                    "domain {[k]: 0<=k<count}\nif on[i] > 0\n<> count = length[i]\ny[i] = sum(k, v[k])\nend"),
            R"(
for i in 0..n
  local count: i32
  count_default: count = 0
  count: count = length[i] where 0 < on[i]
  for k in 0..count
    y: y[i] = sum(k, v[k]) where 0 < on[i]
)");
}

TEST(Reductions, WriteTheirTargetOnlyWhereThatIsSafe) {
  const auto is_lifted = [](const std::string& text) {
    return program_of(text).temporaries.contains("y_sum");
  };
  EXPECT_FALSE(is_lifted(kGrid + "y[i] = sum(j, x[i,j])"));
  EXPECT_TRUE(is_lifted(kGrid + "y[i] = sum(j, x[i,j])\nz[i] = y[i]"));
  EXPECT_TRUE(is_lifted(kGrid + "y[i//2] = sum(j, x[i,j])"));
  EXPECT_TRUE(is_lifted(kGrid + "arg y: f64\ny[i] = sum(j, x[i,j])"));
  EXPECT_TRUE(is_lifted(kGrid + "y[i] = 0 {id=a}\ny[i] = sum(j, x[i,j]) {dep=a}"));
}

TEST(Reductions, InAConditionFinishBeforeThoseThatItGuards) {
  EXPECT_EQ(tree_of(kLine + "y = sum(i, x[i]) if any(i, x[i] > 1) else 0"), R"(
local y_any: bool
local y_sum: f32
for i in 0..n
  y_any: y_any = any(i, 1 < x[i])
for i in 0..n
  y_sum: y_sum = sum(i, x[i]) where y_any
y: y = y_sum if y_any else 0
)");
}

TEST(Updates, AreRecognisedWhereRoundingStaysTheSame) {
  const auto reducer_of = [](const std::string& line) {
    const Program program = program_of(kLine + "arg x, y: f32\narg d: f64\nz = d\n" + line);
    return sites_in(program.body).back().statement->reducer;
  };
  EXPECT_EQ(reducer_of("y[i] += x[i] + 1"), Reducer::Sum);
  EXPECT_EQ(reducer_of("y[i] = y[i] - x[i]"), Reducer::Sum);
  EXPECT_EQ(reducer_of("y[i] = x[i]*y[i]"), Reducer::Product);
  EXPECT_EQ(reducer_of("y[i] = maximum(y[i], x[i])"), Reducer::Max);
  EXPECT_EQ(reducer_of("y[i] = y[i] + x[i] + 1"), Reducer::None);
  EXPECT_EQ(reducer_of("y[i] = x[i] - y[i]"), Reducer::None);
  EXPECT_EQ(reducer_of("y[i] += x[i]*y[0]"), Reducer::None);
  EXPECT_EQ(reducer_of("y[i] += x[i]*d"), Reducer::None);
  EXPECT_EQ(reducer_of("y[i] = minimum(d*x[i], y[i])"), Reducer::Min);
  EXPECT_EQ(reducer_of("y[i] = y[i] + x[i] if y[i] > 0 else y[i]"), Reducer::None);
}

TEST(Updates, AreRecognisedInEverySpelling) {
  const auto update_in = [](const std::string& lines) {
    return to_string(*sites_in(program_of(kLine + lines).body).back().statement);
  };
  EXPECT_EQ(update_in("h[at[i]] = w[i] + h[at[i]]"), "h: h[at[i]] += w[i]");
  EXPECT_EQ(update_in("arg h, a, b: i32\nh = a[i] + h - b[i]"), "h: h += a[i] + -b[i]");
  EXPECT_EQ(update_in("arg h: u8\nh[at[i]] = h[at[i]] + 1"), "h: h[at[i]] += u8(1)");
  EXPECT_EQ(update_in("h = maximum(maximum(a[i], h), b[i])"), "h: h max= maximum(a[i], b[i])");
  EXPECT_EQ(update_in("h = h if a[i] < 0 else h + a[i]"), "h: h += a[i] where not (a[i] < 0)");
  EXPECT_EQ(update_in("arg h: bool\nh = h or a[i] < 0"), "h: h any= a[i] < 0");
}

TEST(Locals, LiveInTheInnermostLoopThatNoValueCrosses) {
  const auto is_local = [](const std::string& text) { return !tree_of(text).starts_with("\nlocal t"); };
  EXPECT_TRUE(is_local(kLine + "<> t = x[i]\ny[i] = t*t"));
  EXPECT_FALSE(is_local(kLine + "<> t = x[i] {if=x[i] > 0}\ny[i] = t"));
  EXPECT_TRUE(
      is_local(kLine + "if x[i] > 0\n<> t = 1 {id=a}\nelse\nt = x[i] {id=b, dep=a}\nend\ny[i] = t {dep=b}"));
  EXPECT_FALSE(is_local(kLine + "<> t[i] = x[i]\ny[i] = t[i-1] if i > 0 else 0"));
  EXPECT_FALSE(is_local(
      kLine + "<> t = x[i] {id=a, if=c[i] > 0}\nc[i] = 1 {id=b, dep=a}\ny[i] = t {dep=b, if=c[i] > 0}" +
      "\nc[i] = 2 {dep=last}\nz[i] = y[i] {id=last}"));
}

TEST(Locals, MayBeFilledByAnInnerRecurrence) {
  EXPECT_TRUE(has(
      tree_of(
          kGrid +
          "for i\n<> t[0] = 0 {id=a}\nt[j+1] = t[j] + x[i,j] {id=b, dep=a}\ny[i,j] = t[j+1] {dep=b}\nend"),
      "for i in 0..m\n  local t: f32[n + 1]\n"));
}

TEST(Names, OfStatementsAndLiftedReductionsAreUnique) {
  const Program program = program_of(kGrid + "u[i,0] = u_sum\nu[i,1] = 2*sum(j, x[j])\nv[i] = 0 {id=u_2}");
  EXPECT_EQ(statement_ids(program), (std::set<std::string>{"u", "u_2", "u_3", "u_sum_2"}));
}

TEST(Names, OfKernelsAreIdentifiers) {
  const auto name_for = [](const std::string& path) {
    return parse_kernel({path, "y = 1"}).program.signature.name;
  };
  EXPECT_EQ(name_for("some dir/my-kernel.v2.tw"), "my_kernel_v2");
  EXPECT_EQ(name_for("3d.tw"), "kernel_3d");
  EXPECT_EQ(name_for("\xC3\xA9.tw"), "kernel");
}

}  // namespace
}  // namespace tw
