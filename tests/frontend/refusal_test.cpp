// Each kind of mistake, with its place and its reason.
#include "frontend/kernels.h"

namespace tw {
namespace {

/// Pairs of a kernel and a part of its message.
void expect_refusals(const std::vector<std::pair<std::string, std::string>>& cases) {
  for (const auto& [text, reason] : cases) EXPECT_TRUE(has(refusal_of(text), reason)) << text.substr(0, 200);
}

std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}

TEST(Refusal, ShowsThePlaceAndTheNearName) {
  EXPECT_EQ(refusal_of(kLine + "y[i] = sqr(x[i])"),
            "k.tw:2:8: error: there is no function or rule `sqr`. Did you mean `sqrt`?\n"
            "  y[i] = sqr(x[i])\n"
            "         ^");
}

TEST(Refusal, OfBadSyntax) {
  expect_refusals({
      {"# nothing", "k.tw: error: the kernel has no statements"},
      {"y = (1 +\nz = 2", "1:5: error: this `(` is never closed"},
      {"y = x[1)", "does not match the `[` at 1:6"},
      {"y = 1)", "closes nothing"},
      {"y = 1 +", "1:8: error: expected a value, but the line ends"},
      {"y = 1 $ 2", "unexpected character `$`"},
      {"y = 1 \xE2\x88\x92 2", "unexpected byte 0xE2"},
      {"y = 2x", "For a product, write `2*x`"},
      {"y = 1e999", "out of the range of f64"},
      {"y = 99999999999999999999", "does not fit in 64 bits"},
      {"y = a && b", "`&&` is spelled `and`"},
      {"domian {[i]: 0<=i<n}", "Did you mean `domain`?"},
      {kLine + "for i\ny[i] = 1", "2:1: error: this `for` has no `end`"},
      {"y = 1\nend", "closes no block"},
      {"if a\nelse\nelse\nend", "3:1: error: this `else` follows no `if` or `elif`"},
      {"y = 1 {deps=a}", "Did you mean `dep`?"},
      {"<flaot32> t = 1", "Did you mean `float32`?"},
      {"with {id=a}\nend", "use `id_prefix`"},
  });
}

TEST(Refusal, OfWhatIsNotSupported) {
  expect_refusals({
      {"y = 1\n... gbarrier", "`... gbarrier` and other `...` instructions are not supported"},
      {kLine + "y = reduce(segmented(sum), i, x[i], f[i])", "the reduction `segmented` is not supported"},
      {kLine + "y[i] = indexof(x[i])", "`indexof` is not supported"},
      {"y = 2j", "complex numbers are not supported"},
      {"arg x: complex64\ny = x", "complex numbers are not supported"},
      {"y = conj(x)", "complex numbers"},
      {"y = other_kernel(x)", "Calls to other kernels are not supported"},
      {kLine + "[i]: y[i] = f([i]: x[i])", "calls to other kernels are not supported"},
      {"a, b = f(x)", "a statement has one target"},
      {"... gbarrier", "the compiler places all barriers"},
      {"y = 1 {conflicts=g}", "the option `conflicts` is not supported"},
  });
}

TEST(Refusal, OfBadDomains) {
  expect_refusals({
      {"domain {[i]: 0<=i<n or i=-1}\ny = 1", "1:21: error: a domain is one convex set"},
      {"domain {[i]: 0<=i<n and i != 3}\ny = 1", "`!=` makes a union"},
      {"domain {[i,j]: 0<=i*j<n}\ny = 1", "a domain must be affine"},
      {"domain {[i]: 0<=i<n/0}\ny = 1", "positive constant"},
      {"domain {[i]: 0<=i<1.5}\ny = 1", "integers only"},
      {"domain {[i]: 0<=i<x[0]}\ny = 1", "cannot read an array"},
      {"domain {[i]: 0<=i}\ny[i] = 1", "1:10: error: the domain gives `i` no upper bound"},
      {"domain [rows] -> {[i]: 0<=i<row}\ny = 1", "Did you mean `rows`?"},
      {kLine + kLine + "y = 1", "2:10: error: `i` is already an iname"},
      {"domain {[j]: 0<=j<i}\n" + kLine + "y = 1", "domains that come after its own"},
      {kLine + "assume i > 0\ny = 1", "an assumption may only use sizes"},
      {kLine + "assume 0 < n < 1\ny = 1", "no sizes can meet the assumptions"},
      {kLine + "<> n = 1.5\ny[i] = 1", "`n` bounds a domain, but it is f32"},
      {kLine + "<> n = 1\nn = 2\ny[i] = 1", "only one statement may write it"},
      {kLine + "<> n = x[i]", "cannot be computed in that loop"},
      {kLine + "domain {[j]: 0<=j<i}\ny = sum(j, x[j]) + sum(i, x[i])", "nests inside `i`"},
  });
}

TEST(Refusal, OfMisusedNames) {
  expect_refusals({
      {"domain {[row]: 0<=row<n}\ny = sum(rwo, x[row])", "Did you mean `row`?"},
      {kLine + "for j\ny = 1\nend", "no domain defines the iname `j`"},
      {kLine + "y[i] = max(x[i], 0)", "For two values, use `maximum`"},
      {kLine + "y[i] = sum(i, x[i])", "reduces over `i` inside a loop over `i`"},
      {kLine + "y[i] = x[i] + x[i,0]", "`x` has 2 subscripts here, but 1 at 2:8"},
      {kLine + "arg x: [n,n]\ny[i] = x[i]", "its shape on line 2 has 2"},
      {kLine + "arg bais: f32\ny[i] = bias[i]", "Did you mean `bias`?"},
      {kLine + "arg n: f32\ny[i] = 1", "`n` is a size, so it cannot be f32"},
      {kLine + "i = 1", "`i` is an iname and cannot be assigned"},
      {"<> t = 1\n<> t = 2", "already a temporary, declared on line 1"},
      {"if y > 0\ny = 0\nend", "which its own condition reads on line 1"},
      {"y = atan2(x)", "`atan2` takes 2 arguments, not 1"},
  });
}

TEST(Refusal, OfBadRules) {
  expect_refusals({
      {"f := g\ng := f\ny = f", "the rule `f` uses itself: f -> g -> f"},
      {"f(a) := a\ny = f(1, 2)", "`f` takes 1 argument, not 2"},
      {"f := 1\nf := 2\ny = f", "already defined on line 1"},
      {"f := 1\nf = 2", "names both this rule and an array"},
      {kLine + "f(a) := sum(i, a*w[i])\ny = f(x[i])", "uses `i`, which the rule `f` reduces over"},
  });
}

TEST(Refusal, OfBadTypes) {
  expect_refusals({
      {"arg x: f32\ny = x % 2", "`%` is for integers, but here it meets f32"},
      {"arg x: f32\ny = x^2", "A power is written `**`"},
      {"arg a: u64\narg b: i32\ny = a // b", "no integer type holds both u64 and i32"},
      {kLine + "y[i] = x[i/2]", "`//` divides integers"},
      {"<> t = t + 1\ny = t", "values that nothing initialises"},
  });
}

TEST(Refusal, OfUnclearOrder) {
  expect_refusals({
      {"y = 1 {id=start}\nz = 1 {dep=strat}", "Did you mean `start`?"},
      {"y = 1\nz = 1 {dep=y}", "Add `{id=y}` to line 1"},
      {"y = 1 {id=a}\nz = 1 {id=a}", "already has the id `a`"},
      {"<> t = x\nx = t", "line 1 runs after line 2 (the only writer of `x`)"},
      {kLine + "y[i] = 1\ny[i+1] = 2",
       "3:1: error: this writes `y[1]`, which the statement on line 2 writes"},
      {kLine + "if i < 3\ny[i] = 1\nelse\ny[i] = 2\nend", "neither depends on the other"},
      {"y = 1 {id=a}\ny = 2 {dep=a}\nz = y {dep=a}", "this reads `y`, which the statement on line 2 writes"},
      {kLine + "<> s = x[i]\n<> top = max(i, s)\ny = sum(i, s - top)", "Give `s` a subscript `i`"},
      {kGrid + "u[j] = 0 {id=a}\nfor i\nu[j] = u[n-1-j] + 1 {dep=a}\nend", "cannot share one loop over `j`"},
  });
  EXPECT_EQ(refusal_of(kLine + "y[2*i] = 1\ny[2*i+1] = 2"), "accepted");
  EXPECT_EQ(refusal_of(kLine + "y[i] = 1\ny[n+i] = 2"), "accepted");
  EXPECT_EQ(refusal_of(kLine + "y[i] = 1 {id=a}\ny[i] = 1 {nosync=a}"), "accepted");
}

TEST(Refusal, OfSubscriptsOutOfBounds) {
  expect_refusals({
      {kLine + "arg x: [n]\ny[i] = x[i+1]",
       "3:8: error: `x[i + 1]` is out of bounds: with i = 0 and n = 1 it is x[1]"},
      {kLine + "y[i] = x[i-1] if i > -1 else 0", "it is x[-1]"},
      {kLine + "arg x: [m]\ny[i] = x[i]", "the shape is [m] = [0]"},
      {"domain {[row]: 0<=row<n}\ny[row] = x[rwo]", "so it is taken as a size. Did you mean `row`?"},
      {kGrid + "y[i] = x[i]\nz[j] = x[j]", "it must be at least n here, and at least m on line 2"},
      {kGrid + "y[i,j] = x[p[i],j]", "Declare its shape: `arg x: [...]`"},
      {kLine + "<> t[p[i]] = 1\ny = t[0]", "does not tell how long `t` is"},
  });
  EXPECT_EQ(refusal_of(kLine + "arg x: [n]\ny[i] = i + 1 < n and x[i+1] > 0"), "accepted");
  EXPECT_EQ(refusal_of(kLine + "arg x: [n]\nif i == 0\nelse\ny[i] = x[i-1]\nend"), "accepted");
  EXPECT_EQ(refusal_of(kLine + "arg x: [m]\nassume n <= m\ny[i] = x[i]"), "accepted");
}

TEST(Refusal, PastTheLimits) {
  std::string doubling = "f0 := x\n";
  std::string inames = "i0";
  for (int i = 1; i < 40; ++i) {
    doubling += fmt::format("f{} := f{} + f{}\n", i, i - 1, i - 1);
    inames += fmt::format(",i{}", i);
  }
  expect_refusals({
      {"y = " + repeated("(", 5000) + "1" + repeated(")", 5000), "nests more than 200 deep"},
      {"y = " + repeated("-", 5000) + "1", "nests more than 200 deep"},
      {"y = 1" + repeated(" + x", 5000), "chains more than 1000 operations"},
      {repeated("if x\n", 5000), "blocks nest more than 200 deep"},
      {"assume " + repeated("(", 5000) + "n" + repeated(")", 5000), "nests more than 200 deep"},
      {"assume 0 < n" + repeated(" + n", 5000), "more than 1000 operations"},
      {doubling + "y = f39", "41:5: error: the rules expand to more than 200000 operations"},
      {"domain {[" + inames + "]: 0 <= " + inames + " < 2}\ny[" + inames + "] = 1",
       "inside more than 32 loops"},
      {kLine + "y[i] = x[2000000000*(2000000000*(2000000000*i))]",
       "2:1: error: arithmetic on sizes and loop variables overflows"},
  });
  EXPECT_EQ(refusal_of("y = 1" + repeated(" + x", 990)), "accepted");
}

}  // namespace
}  // namespace tw
