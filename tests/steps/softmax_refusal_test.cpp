// The refusals of the steps for a softmax, and that the ways forward which they offer work.
#include "common/expectations.h"

namespace tw {
namespace {

const std::string kPlane = "domain {[i,j]: 0<=i<m and 0<=j<n}\n";

void expect_softmax_refusal(const std::string& kernel, const std::string& schedule, const std::string& words,
                            const std::string& repaired = "") {
  SCOPED_TRACE(kernel + ": " + schedule);
  const std::string message = refusal_of(kernel, schedule);
  EXPECT_TRUE(message.starts_with(fmt::format("step {},", schedule_from(schedule).size()))) << message;
  EXPECT_TRUE(has_text(message, words));
  EXPECT_TRUE(has_text(message, ".\n")) << "there is no remedy";
  if (!repaired.empty()) EXPECT_TRUE(is_close(kernel, repaired));
}

std::string with_sum(const std::string& term, const std::string& score = "x[i,j]") {
  return fmt::format("{}<> top[i] = max(j, {})\ny[i] = sum(j, {})", kPlane, score, term);
}

std::string with_score(const std::string& score) {
  return fmt::format(
      "domain {{[i,j,d]: 0<=i<m and 0<=j<n and 0<=d<l}}\n<> x[i,j] = sum(d, q[i,d]*k[j,d])\n<> s[i,j] = {}\n"
      "<> top[i] = max(j, s[i,j])\ny[i] = top[i] + log(sum(j, exp(s[i,j] - top[i])))",
      score);
}

TEST(Refusal, OfFactor) {
  expect_softmax_refusal("scale", "factor y", "y is no sum");
  expect_softmax_refusal("product", "factor c", "every factor of a[i,k]*b[k,j] changes with k");
  expect_softmax_refusal(kPlane + "y[i] += x[i,j]*w[i]", "factor y", "Try `collect y over LOOP` first",
                         "collect y over j; factor y_sum");
  expect_softmax_refusal(kPlane + "<> t = w[i] {inames=i:j}\ny[i] = sum(j, x[i,j]) {inames=i}\nz[i,j] = t",
                         "factor y", "changes with j");
  expect_softmax_refusal("dense_layer", "split k 4; reorder k0 i j k1; sink c into c_sum.j; factor c_sum",
                         "before the factors would be applied");
}

TEST(Refusal, OfHoist) {
  expect_softmax_refusal("scale", "hoist y", "y is no reduction");
  expect_softmax_refusal("product", "hoist c", "c changes with j");
  expect_softmax_refusal("product", "reorder k j; hoist c", "Use `hoist` before `reorder`");
  expect_softmax_refusal(
      "domain {[i,j]: 0<=i,j<n}\n<> t = sum(j, x[j]) {id=t, inames=i, dep=*}\nx[i] = t {dep=t}", "hoist t",
      "t needs x, which is written inside loop i");
}

TEST(Refusal, OfOnline) {
  expect_softmax_refusal("attention", "online total 4", "total is no maximum of f32 or f64 values");
  expect_softmax_refusal("attention", "online top 4",
                         "o has a factor that needs the finished top.\nTry `factor o` first.",
                         "factor o; online top 4");
  expect_softmax_refusal("logsumexp", "split j 4; online top 4", "Use `online` before that loop is split");
  expect_softmax_refusal("logsumexp", "online top 4 optimistic slack=3",
                         "`optimistic` has no use for a slack");
  expect_softmax_refusal("logsumexp", "online top 4 slack=21", "slack must be a whole number from 0 to 20");
  expect_softmax_refusal("logsumexp", "fission i; online top 4", "`fuse` the loops over the rows first",
                         "fission i; fuse i; online top 4");
  expect_softmax_refusal(with_sum("x[i,j] - top[i]"), "online top 4", "has the factor exp(score - top)");
  expect_softmax_refusal(with_sum("exp(z[i,j] - top[i])"), "online top 4",
                         "scores in its exponential that are not among those of top");
  expect_softmax_refusal(with_sum("exp(x[i,j] - top[i])", "x[i,j] if j <= i else -inf"), "online top 4",
                         "not among those of top");
  expect_softmax_refusal(with_sum("exp(beta*(x[i,j] - top[i]))"), "online top 4",
                         "the factor beta in the exponent of y is not known");
  expect_softmax_refusal(with_sum("exp(-2*(x[i,j] - top[i]))"), "online top 4",
                         "is not known to be one positive number");
  expect_softmax_refusal(with_sum("exp(x[i,j] - top[i])*(x[i,j] - top[i])"), "online top 4",
                         "Leave it in a pass of its own");
  expect_softmax_refusal(with_sum("exp(x[i,j] - top[i])"), "online top 4 optimistic",
                         "needs the true maximum", "online top 4");
  expect_softmax_refusal("softmax_statistics", "online top_max 4 optimistic", "needs the true maximum");
  expect_softmax_refusal(
      "domain {[i,j,r,t]: 0<=i<m and 0<=j,r,t<n}\n<> top[i] = max(j, x[i,j]) {id=top, dep=*}\n"
      "x[i,r] = 1 {id=clear, dep=top}\ny[i] = sum(t, exp(x[i,t] - top[i])) {dep=clear}",
      "online top 4", "top needs x, which is not ready");
}

TEST(Refusal, OfTrim) {
  // 0 times an infinite weight is not 0, and only a mask of -inf lets a schedule think so.
  expect_softmax_refusal(kPlane + "y[i] = sum(j, (x[i,j] if j <= i else 0)*w[j])", "trim j",
                         "a mask fails wherever i < j, but y may still change y there");
  expect_softmax_refusal(kPlane + "y[i,j] = x[i,j] if j <= i else -inf", "trim j", "y may still change y");
  expect_softmax_refusal(kPlane + "y[i] = sum(j, x[i,j] if j <= i else 0)\nz[i] = sum(j, x[i,j])", "trim j",
                         "z may still change z", "fission j; trim y.j");
}

TEST(Refusal, OfFoldScale) {
  const std::string folded = "online top 4; fold_scale weight";
  expect_softmax_refusal("attention", "fold_scale s", "is no f32 exp(score - maximum)");
  expect_softmax_refusal(with_score("x[i,j]/8 + bias[j]"), folded, "may hold an additive mask or bias",
                         "online top 4");
  expect_softmax_refusal(with_score("x[i,j]/8 if j <= i else -1e9"), folded,
                         "may hold an additive mask or bias");
  expect_softmax_refusal("logsumexp", folded, "may hold an additive mask or bias");
  expect_softmax_refusal(with_score("x[i,j]*scale"), folded, "the scale scale is not known to be positive");
  expect_softmax_refusal(with_score("-x[i,j]"), folded, "is not known to be positive");
  expect_softmax_refusal(with_score("x[i,j]/m"), folded, "is not known to be positive");
  expect_softmax_refusal(kPlane + "<> s[i,j] = 2*x[i,j]\ny[i,j] = exp(s[i,j] - c[i])", "fold_scale y",
                         "c[i] is no temporary that holds a maximum");
  for (const char* score : {"x[i,j]", "x[i,j]*rsqrt(l)", "3*tanh(x[i,j])"})
    EXPECT_TRUE(is_close(with_score(score), folded));
}

TEST(Refusal, OfTranspose) {
  expect_softmax_refusal("attention", "transpose p", "p has fewer than two axes");
  expect_softmax_refusal("attention", "transpose q", "q is an argument");
}

}  // namespace
}  // namespace tw
