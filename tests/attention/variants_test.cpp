// The automatic schedule finds attention in every example and spelling, and keeps its results.
#include "attention/attention.h"

namespace tw {
namespace {

const Sizes kRagged = bhnmd(2, 1, 19, 37, 5);

class Examples : public CompilingTest, public testing::WithParamInterface<std::string> {
 protected:
  // With a window that small sizes can show.
  static std::string text() {
    const std::string example = attention_example(GetParam());
    return GetParam() == "sliding_window" ? replaced(example, "1024", "11") : example;
  }
  static int64_t heads() { return GetParam() == "grouped_query" ? 5 : 2; }
};

TEST_P(Examples, AreRightOnThisProcessor) {
  EXPECT_TRUE(is_fused_and_right(
      text(), {"cpu", 2, {}, {}, {{"block_keys", 12}}},
      {bhnmd(1, heads(), 35, 29, 7), kRagged, bhnmd(2, 1, 1, 1, 1), bhnmd(1, 1, 3, 0, 2)}));
}

TEST_P(Examples, AreRightOnASimulatedGpu) {
  EXPECT_TRUE(
      is_fused_and_right(text(), {"sim:sm_80"}, {bhnmd(1, heads(), 9, 18, 3), bhnmd(2, 1, 66, 21, 2)}));
}

INSTANTIATE_TEST_SUITE_P(Attention, Examples,
                         testing::Values("plain", "causal", "sliding_window", "alibi", "soft_cap", "bias",
                                         "boolean_mask", "grouped_query", "cross", "variable_length",
                                         "logsumexp", "decoding"),
                         [](const auto& tested) { return tested.param; });

const std::string kDomain = "domain {[b,i,j,d,e]: 0<=b<B and 0<=i<N and 0<=j<M and 0<=d,e<D}\n";
const std::string kStatistics = R"(
<> top[b,i] = max(j, s[b,i,j])
<> p[b,i,j] = exp(s[b,i,j] - top[b,i])
<> total[b,i] = sum(j, p[b,i,j])
)";
const std::string kScore = "<> s[b,i,j] = sum(d, q[b,i,d]*k[b,j,d]) / sqrt(D)";
const std::string kOutput = "o[b,i,e] = sum(j, p[b,i,j]*v[b,j,e]) / total[b,i]\n";
const std::string kLengthInDomain = R"(
domain {[b,i,d,e]: 0<=b<B and 0<=i<N and 0<=d,e<D}
domain {[j]: 0<=j<last and j<M}
<> last = length[b]
)" + kScore + kStatistics + kOutput;

const std::map<std::string, std::string> kSpellings{
    {"dividing_outside", kDomain + kScore + kStatistics + kOutput},
    {"named_probabilities", kDomain + kScore + kStatistics +
                                "<> w[b,i,j] = p[b,i,j] / total[b,i]\no[b,i,e] = sum(j, v[b,j,e]*w[b,i,j])"},
    {"reciprocal", kDomain + kScore + kStatistics +
                       "<> r[b,i] = 1 / total[b,i]\no[b,i,e] = sum(j, r[b,i]*p[b,i,j]*v[b,j,e])"},
    {"repeated_scores", kDomain + R"(
s(i,j) := sum(d, q[b,i,d]*k[b,j,d]) / sqrt(D) if j <= i else -inf
<> top[b,i] = max(j, s(i,j))
o[b,i,e] = sum(j, exp(s(i,j) - top[b,i])*v[b,j,e]) / sum(j, exp(s(i,j) - top[b,i])))"},
    {"one_expression", R"(
domain {[b,i,j,r,t,d,e]: 0<=b<B and 0<=i<N and 0<=j,r,t<M and 0<=d,e<D}
w(j) := exp(s(j) - max(r, s(r)))
s(j) := sum(d, 0.25*q[b,i,d]*k[b,j,d])
o[b,i,e] = sum(j, w(j) / sum(t, w(t)) * v[b,j,e]))"},
    {"three_kernels", R"(
domain {[b,i,j,d]: 0<=b<B and 0<=i<N and 0<=j<M and 0<=d<D}
domain {[c,r,t]: 0<=c<B and 0<=r<N and 0<=t<M}
domain {[y,x,z,e]: 0<=x<B and 0<=y<N and 0<=z<M and 0<=e<D}
<> s[b,i,j] = sum(d, q[b,i,d]*k[b,j,d]) / sqrt(D)
<> top[c,r] = max(t, s[c,r,t])
<> p[c,r,t] = exp(s[c,r,t] - top[c,r])
<> total[c,r] = sum(t, p[c,r,t])
<> w[c,r,t] = p[c,r,t] / total[c,r]
o[x,y,e] = sum(z, w[x,y,z]*v[x,z,e]))"},
    {"scaled_queries", kDomain +
                           "<> qs[b,i,d] = q[b,i,d] / sqrt(D)\n<> s[b,i,j] = sum(d, k[b,j,d]*qs[b,i,d])" +
                           kStatistics + kOutput},
    {"scale_as_argument", kDomain + "<> s[b,i,j] = scale*sum(d, q[b,i,d]*k[b,j,d])" + kStatistics + kOutput},
    {"scale_in_exponent",
     kDomain + "<> s[b,i,j] = sum(d, q[b,i,d]*k[b,j,d])" +
         replaced(kStatistics, "exp(s[b,i,j] - top[b,i])", "exp((s[b,i,j] - top[b,i]) / sqrt(D))") + kOutput},
    {"scale_on_both_sides",
     kDomain + "<> s[b,i,j] = sum(d, q[b,i,d]*k[b,j,d])" +
         replaced(kStatistics, "exp(s[b,i,j] - top[b,i])", "exp2(0.3*s[b,i,j] - top[b,i]*0.3)") + kOutput},
    {"dropout", kDomain + kScore + kStatistics + replaced(kOutput, "*v[", "*keep[b,i,j]*v[")},
    {"positions_outside_heads", replaced(attention_example("cross"), "[b,h,i,j,d,e]", "[b,i,h,j,d,e]")},
    {"causal_in_domain", replaced(kDomain, "0<=j<M", "0<=j<M and j<=i") + kScore + kStatistics + kOutput},
    {"empty_rows",
     "domain {[b,i,d,e]: 0<=b<B and 0<=i<N and 0<=d,e<D}\ndomain {[j]: 0<=j<M and i-9<j<i-2}\n" + kScore +
         kStatistics + "o[b,i,e] = sum(j, p[b,i,j] / total[b,i]*v[b,j,e])"},
    {"lengths_in_domain", kLengthInDomain},
    {"additive_mask", with_score("DOT + (-inf if j > i else 0)")},
    {"prefix_or_window", with_score("DOT if j < 2 or abs(i - j) < 5 else -inf")},
    {"diagonal_blocks", with_score("DOT if i // 5 == j // 5 else -inf")},
    {"causal_blocks", with_score("DOT if (j + 3) // 7 <= 2*(i // 9) + 1 else -inf")},
    {"masks_in_the_sums", kDomain + kScore + R"(
<> top[b,i] = max(j, s[b,i,j] if j <= i else -inf)
<> p[b,i,j] = exp(s[b,i,j] - top[b,i]) if j <= i else 0
<> total[b,i] = sum(j, p[b,i,j])
)" + kOutput},
    {"maximum_as_output",
     kDomain + kScore + replaced(replaced(kStatistics, "<> top", "top"), "<> total", "total") + kOutput},
    {"one_query",
     replaced(replaced(kDomain + kScore + kStatistics + kOutput, "b,i", "b"), "0<=i<N and ", "")},
    {"projected_keys", kDomain + "domain {[c]: 0<=c<3}\n<> t[b,j,d] = sum(c, x[b,j,c]*w[c,d])\n" +
                           replaced(kScore, "k[", "t[") + kStatistics + kOutput},
    {"changed_operands", kDomain + "<> s[b,i,j] = sum(d, tanh(q[b,i,d])*(k[b,j,d] - 1))" + kStatistics +
                             replaced(kOutput, "v[b,j,e]", "v[b,j,e]*w[j]")},
    {"projected_queries", kDomain + "domain {[c]: 0<=c<3}\n<> q[b,i,d] = sum(c, x[b,i,c]*w[c,d])\n" + kScore +
                              kStatistics + kOutput},
    {"doubles", replaced(with_score("DOT if j <= i else -inf"), "f32", "f64")},
    {"halves", replaced(attention_example("causal"), "bf16", "f16")},
};

std::vector<std::string> spelling_names() {
  std::vector<std::string> names;
  for (const auto& [name, text] : kSpellings) names.push_back(name);
  return names;
}

class Spellings : public testing::TestWithParam<std::string> {};

TEST_P(Spellings, AreFoundAndRight) {
  const std::string& text = kSpellings.at(GetParam());
  EXPECT_TRUE(is_fused_and_right(text, {"sim:avx2", 1, {}, {}, {{"block_keys", 4}}},
                                 {bhnmd(2, 1, 17, 10, 2), bhnmd(1, 2, 2, 0, 1)}));
  const Sizes fixed = bhnmd(1, 2, 5, 18, 2);
  EXPECT_TRUE(is_fused_and_right(text, {"sim:sm_80", 1, fixed}, {fixed}));
}

INSTANTIATE_TEST_SUITE_P(Attention, Spellings, testing::ValuesIn(spelling_names()),
                         [](const auto& tested) { return tested.param; });

TEST(Attention, LeavesPaddingOutsideTheDomainUnread) {
  const Filling padded = [](const std::string& array, int64_t at) -> std::optional<double> {
    if (array == "length") return 13;
    return (array == "k" || array == "v") && at / 5 % 37 >= 13 ? std::optional<double>(NAN) : std::nullopt;
  };
  for (const char* target : {"sim:avx2", "sim:sm_80"})
    EXPECT_TRUE(is_fused_and_right(kLengthInDomain, {target}, {kRagged}, padded));
}

TEST(Attention, SplitsTheKeysOfFewQueries) {
  const Sizes hints = bhnmd(1, 1, 1, 16384, 64);
  for (const char* target : {"sim:avx2", "sim:sm_80"}) {
    const Setting setting{target, 2, {}, hints};
    EXPECT_GT(Planned(attention_example("decoding"), setting).plan.knobs.at("pieces"), 1);
    EXPECT_TRUE(is_fused_and_right(replaced(attention_example("decoding"), "bf16", "f32"), setting,
                                   {bhnmd(1, 1, 1, 1100, 2), bhnmd(1, 2, 3, 5, 9)}));
  }
}

TEST(Attention, KeepsProbabilitiesThatAreAnOutput) {
  const Planned planned(kDomain + kScore + kStatistics + kOutput + "w[b,i,j] = p[b,i,j] / total[b,i]",
                        {"sim:avx2"});
  EXPECT_TRUE(has_text(planned.text(), "would still need a pass over the keys"));
  EXPECT_TRUE(gives(planned, {attention_sample(planned.kernel, kRagged)}));
}

TEST(OnePass, TakesLogsumexpAndCrossEntropy) {
  const std::string logsumexp = R"(
domain {[i,j]: 0<=i<N and 0<=j<M}
arg x: [N,M]
<> top[i] = max(j, x[i,j])
y[i] = top[i] + log(sum(j, exp(x[i,j] - top[i]))))";
  for (const std::string& text : {logsumexp, logsumexp + " - x[i,label[i] - 1]"}) {
    for (const char* target : {"sim:avx2", "sim:sm_80"}) {
      const Planned planned(text, {target, 2});
      EXPECT_EQ(planned.count({"online"}), 1) << planned.text();
      EXPECT_TRUE(gives(planned, {attention_sample(planned.kernel, bhnmd(1, 1, 2, 1100, 1)),
                                  attention_sample(planned.kernel, bhnmd(1, 1, 3, 1, 1))}));
    }
  }
}

}  // namespace
}  // namespace tw
