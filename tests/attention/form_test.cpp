// The form that groundwork makes, on hard data, and what lowering makes of its guards.
#include "attention/attention.h"
#include "common/expectations.h"
#include "recipes/attention.h"

namespace tw {
namespace {

struct Form {
  Program kernel;
  AttentionNest nest;
  Program program;

  Form(const std::string& text, const AttentionTiles& tiles, const Sizes& fixed = {})
      : kernel(specialize(kernel_from(text), fixed)) {
    const Target target = parse_target("sim:sm_80");
    const Knobs knobs;
    Scheduler scheduler(kernel, target, {}, knobs);
    EXPECT_EQ(scheduler.attempt(
                  [&] { nest = tile_attention(scheduler, prepare_attention(scheduler, "top"), tiles); }),
              std::nullopt);
    program = scheduler.program();
  }
};

TEST(Form, IsAsItsHeaderSays) {
  const Form causal(attention_example("causal"), {.rows = 128, .keys = 64, .slack = 8}, {{"D", 64}});
  const Form decoding(attention_example("alibi"), {.rows = 16, .keys = 64, .pieces = 8}, {{"D", 64}});
  expect_golden("attention/form", to_string(causal.program) + "\n" + to_string(decoding.program));
  EXPECT_EQ(causal.nest.score_change, "");
  EXPECT_EQ(causal.nest.scores.key_operand, "k");
  EXPECT_EQ(causal.nest.inside.back(), causal.nest.values.statement);
  EXPECT_EQ(decoding.nest.score_change, "score");
  EXPECT_EQ(decoding.nest.mask, "score_mask");
  EXPECT_EQ(decoding.nest.merge.back(), "o");
}

TEST(Form, LosesTheGuardsOfItsProductsOnceTheyAreStaged) {
  const std::string plain = attention_example("plain");
  const std::string lengths =
      replaced(replaced(replaced(plain, "[b,h,i,j,", "[b,h,i,"), " and 0<=j<M", ""), "arg q",
               "domain {[j]: 0<=j<last and j<M}\n<> last = length[b]\narg q");
  for (const std::string& text :
       {plain, attention_example("alibi"), attention_example("variable_length"),
        attention_example("boolean_mask"), replaced(plain, "0<=j<M", "0<=j<M and j<=i"), lengths}) {
    for (const bool is_optimistic : {false, true}) {
      const Form form(text, {.rows = 8, .keys = 4, .slack = 8, .is_optimistic = is_optimistic}, {{"D", 4}});
      const Program staged =
          apply_schedule(form.program, schedule_from("stage q at i0 shared; stage k at j0 shared; stage v at "
                                                     "j0 shared; grid b h i0; bind s_sum.i1; bind o_sum.i1"));
      const Module module = lower(
          staged, parse_target("sim:sm_80"), {},
          [&](std::string_view pass, const Program* tree, const Module*) {
            for (const Site& site : pass == "pad tails" ? sites_in(tree->body) : std::vector<Site>{}) {
              const Statement& statement = *site.statement;
              if (statement.id != form.nest.scores.statement && statement.id != form.nest.values.statement)
                continue;
              EXPECT_TRUE(statement.conditions.empty() && statement.term_conditions.empty() &&
                          statement.value->op == Op::Mul)
                  << to_string(*tree);
            }
          });
      attention_sample(form.kernel, bhnmd(2, 1, 11, 14, 4))
          .check(form.kernel.signature, [&](const Arguments& arguments) { simulate(module, arguments); });
    }
  }
}

// With D = 1 and q = 1, the scores are k.
TEST(Form, KeepsTheResultsOnHardScores) {
  constexpr int64_t kKeys = 23;
  const std::vector<std::function<double(double)>> all_scores{
      [](double j) { return 1e4 + j / 4; },
      [](double j) { return 1e6 + j / 4; },
      [](double j) { return -1e4 - j; },
      [](double j) { return 30 * j; },
      [](double j) { return 1.5 * j; },
      [](double j) { return j == 17 ? 1e4 : -j; },
      [](double j) { return j < 9 ? -INFINITY : j - 200; }};
  const std::vector<AttentionTiles> all_tiles{
      {4, 4}, {4, 4, 8}, {4, 2, 8, 3}, {4, 4, 0, 1, true}, {4, 2, 0, 2, true}};
  for (const char* score : {"DOT", "DOT if j >= 2*i + 8 else -inf", "DOT + (0 if j >= 4*i + 8 else -1e9)",
                            "DOT if j >= 4*i + 8 else -3.4028234e38"}) {
    for (const AttentionTiles& tiles : all_tiles) {
      const Form form(with_score(score) + "lse[b,h,i] = top[b,h,i] + log(total[b,h,i])", tiles);
      for (const auto& scores : all_scores) {
        const Sample sample = attention_sample(
            form.kernel, bhnmd(1, 1, 6, kKeys, 1), [&](const std::string& array, int64_t at) {
              return array == "q"   ? std::optional(1.0)
                     : array == "k" ? std::optional(scores(static_cast<double>(at)))
                                    : std::nullopt;
            });
        EXPECT_NO_THROW(sample.check(form.kernel.signature,
                                     [&](const Arguments& arguments) { interpret(form.program, arguments); }))
            << score << "\n"
            << to_string(form.program);
      }
    }
  }
}

}  // namespace
}  // namespace tw
