// What holds of every plan: it replays, it does not depend on names, and its knobs are checked.
#include "codegen/tools.h"
#include "recipes/planning.h"
#include "session/variant.h"

namespace tw {
namespace {

const std::vector<Example> kAll = concat(concat(kLayouts, kContractions), kOthers);

Target target_of(const std::string& name) {
  Target target = parse_target(name);
  target.threads = 4;
  return target;
}

TEST(Plans, ReplayToTheSameSource) {
  for (const Example& example : kAll) {
    for (const char* name : {"cpu:avx2", "cuda:sm_90a"}) {
      const Program kernel = kernel_from(example.text);
      const Variant planned =
          make_variant(kernel, target_of(name), choose_schedule("auto"), mnl(200, 100, 50));
      const ScheduleChoice written{ScheduleChoice::Kind::Written, Source("k.sched", to_string(planned.plan))};
      const Variant replayed = make_variant(kernel, target_of(name), written);
      EXPECT_EQ(to_string(replayed.plan.program), to_string(planned.plan.program)) << example.name;
      if (example.name == "dense_layer" || example.name == "row_statistics") {
        EXPECT_EQ(source_of(replayed), source_of(planned));
      }
    }
  }
}

// Calls `change` on each identifier of a text.
std::string map_words(const std::string& text, const std::function<std::string(const std::string&)>& change) {
  std::string result;
  std::string word;
  for (const char c : text + "\n") {
    if (std::isalnum(c) != 0 || c == '_') {
      word += c;
    } else {
      result += (is_identifier(word) ? change(word) : word) + c;
      word.clear();
    }
  }
  return result;
}

// The steps, with each name replaced by the number of its first appearance.
std::string without_names(const Plan& plan) {
  std::set<std::string> kept{"at",       "as",     "in",   "over", "into",  "after",
                             "register", "shared", "heap", "pad",  "group", "dynamic"};
  for (const StepHelp& help : step_help()) kept.emplace(help.name);
  std::string text;
  for (const Step& step : plan.schedule) text += to_string(step) + "\n";
  std::map<std::string, size_t> numbers;
  return map_words(text, [&](const std::string& word) {
    return kept.contains(word) ? word
                               : fmt::format("#{}", numbers.emplace(word, numbers.size()).first->second);
  });
}

TEST(Plans, DoNotDependOnNames) {
  for (const Example& example : kAll) {
    if (example.name.starts_with("names_")) continue;
    const Program kernel = kernel_from(example.text);
    // The new names sort the other way round.
    const std::set<std::string> names = names_in(kernel);
    const std::string renamed = map_words(example.text, [&](const std::string& word) {
      return names.contains(word) ? fmt::format("v{}x", 100 + std::distance(names.find(word), names.end()))
                                  : word;
    });
    for (const char* target : {"sim:avx2", "sim:sm_90a"}) {
      EXPECT_EQ(without_names(Planned(renamed, {target, 4}).plan),
                without_names(Planned(kernel, {target, 4}).plan))
          << renamed;
    }
  }
}

Variant with_knobs(const std::string& kernel, const std::string& target, const std::string& knobs) {
  return make_variant(kernel_from(kernel), target_of(target), choose_schedule("recipe:" + knobs));
}

TEST(Knobs, SteerTheSteps) {
  const std::string on_cpu = to_string(with_knobs(kMatmul, "cpu:avx2", "tile_rows=5,unroll=2").plan);
  EXPECT_TRUE(has_text(on_cpu, "tile_rows=5"));
  EXPECT_TRUE(has_text(on_cpu, " 5\nsplit j"));
  EXPECT_TRUE(has_text(on_cpu, "k1 2\n"));
  EXPECT_TRUE(
      has_text(to_string(with_knobs(kMatmul, "cuda:sm_80", "stages=2").plan), "ring a_shared b_shared 2\n"));
}

TEST(Knobs, ThoseThatAPlanListsGiveThatPlan) {
  for (const char* target : {"sim:avx512", "sim:sm_90a"}) {
    const Planned chosen(kDenseLayer, {target, 4});
    ASSERT_FALSE(chosen.plan.knobs.empty());
    EXPECT_EQ(Planned(kDenseLayer, {.target = target, .threads = 4, .knobs = chosen.plan.knobs}).text(),
              chosen.text());
  }
}

TEST(Knobs, MistakesAreExplained) {
  const std::vector<std::array<std::string, 3>> cases{
      {"cpu:avx2", "tile_row=4", "Did you mean `tile_rows`?"},
      {"cpu:avx2", "stages=3", "no recipe for this kernel has a knob `stages`"},
      {"cpu:avx2", "tile_rows=0", "knob tile_rows = 0 is not between 1 and"},
      {"cpu:avx2", "unroll=-1", "knob unroll = -1 is not between"},
      {"cpu:avx2", "block_depth=99999999999", "is not between"},
      {"cpu:avx2", "tile_rows", "a knob is set as NAME=NUMBER, not `tile_rows`"},
      {"cpu:avx2", "tile_rows=4,,unroll=2", "a knob is set as NAME=NUMBER"},
      {"cpu:avx2", "tile_rows=30000", "the knobs do not suit c: "},
      {"cuda:sm_80", "stages=30000", "the knobs do not suit c: no tile fits in shared memory"},
      {"cuda:sm_80", "row_warps=8,column_warps=8", "a block has at most 1024 threads"},
  };
  for (const auto& item : cases)
    EXPECT_TRUE(fails_with(item[2], [&] { with_knobs(kMatmul, item[0], item[1]); })) << item[1];
  EXPECT_TRUE(fails_with("has a knob `tile_rows`",
                         [] { with_knobs(kOthers.front().text, "cpu:avx2", "tile_rows=4"); }));
}

TEST(Knobs, AnyValueGivesAnErrorOrTheRightResult) {
  for (const char* target : {"sim:avx2", "sim:sm_80"}) {
    const Sizes sizes = mnl(21, 18, 19);
    for (const auto& knob : Planned(kDenseLayer, {target, 2, sizes}).plan.knobs) {
      int accepted = 0;
      for (const int64_t value : {0, 1, 3, 4, 32768}) {
        SCOPED_TRACE(fmt::format("{}={}", knob.first, value));
        std::optional<Planned> planned;
        try {
          (void)planned.emplace(kDenseLayer, Setting{target, 2, sizes, {}, {{knob.first, value}}}).lowered();
        } catch (const Error&) {
          continue;
        }
        ++accepted;
        EXPECT_EQ(planned->tiled_reductions(), 1);
        EXPECT_TRUE(planned->is_right_at({sizes}));
      }
      EXPECT_GT(accepted, 0) << knob.first;
    }
  }
}

}  // namespace
}  // namespace tw
