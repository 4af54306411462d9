#include "tune/prompts.h"

#include "support/algorithm.h"
#include "support/files.h"
#include "tune/chat_format.h"
#include "tune/problems.h"

namespace tw::tune {
namespace {

TEST(Prompts, HaveAHintWithBothSkeletonsForEachPrimitiveAndPlatform) {
  std::vector<std::string> steps;
  for (const StepHelp& step : step_help()) steps.emplace_back(step.name);
  const std::map<std::string, std::string> platforms{{"cpu:avx2", "x86"},
                                                     {"cpu:neon", "arm"},
                                                     {"cpu:rvv", "riscv"},
                                                     {"cuda:sm_80", "cuda"},
                                                     {"cuda:sm_90a", "hopper"}};
  const Prompts prompts;
  for (const std::string& primitive : primitives()) {
    for (const std::string& name : prompts.words_of(primitive + "/description.txt", "names"))
      EXPECT_TRUE(contains(steps, name)) << name;
    for (const auto& [machine, platform] : platforms) {
      const Target target = parse_target(machine);
      EXPECT_EQ(platform_of(target), platform);
      const std::string file = fmt::format("{}/{}.txt", primitive, platform);
      EXPECT_TRUE(has(prompts.fill(file, "source", figures_of(target)), "A skeleton:\n"));
      const std::string hint = prompts.fill(file, "steps", figures_of(target));
      for (const Step& step : parse_schedule(Source(file, hint.substr(hint.rfind('\n')))))
        EXPECT_TRUE(contains(steps, step.words.front())) << file;
    }
  }
  EXPECT_TRUE(has(prompts.fill("vectorisation/x86.txt", "steps", figures_of(parse_target("cpu:avx512"))),
                  "16 f32 lanes"));
}

TEST(Prompts, CanBeReplacedOneByOne) {
  const TemporaryDirectory folder;
  EXPECT_TRUE(has(error_of([&] { Prompts{folder.path()}; }), "holds no prompts"));
  write_file(folder.path() / "plain.txt",
             "\xEF\xBB\xBF{{a}} {{1, 2}}\r\n[steps]\r\n{{b}}\r\n[source]\r\n{{typo}}\r\n");
  const Prompts prompts(folder.path());
  const PromptValues values{{"a", "{{b}}"}, {"b", "B"}};
  EXPECT_EQ(prompts.fill("plain.txt", "steps", values), "{{b}} {{1, 2}}\nB");
  EXPECT_TRUE(
      has(error_of([&] { return prompts.fill("plain.txt", "source", values); }), "plain.txt has {{typo}}"));
  EXPECT_EQ(prompts.files().at("cot.txt"), Prompts().files().at("cot.txt"));
}

TEST(Answers, AreFoundAmongOtherWords) {
  const StepsAnswer answer = read_steps(
      "<think>{\"steps\": [\"no\"]}</think> Here:\n```json\n{\"reasoning\": \"for {i}\", \"undo\": 2, "
      "\"steps\": "
      "[\"split i 4\", \"unroll i1\"]}\n``` Enjoy!");
  EXPECT_EQ(answer.undo, 2);
  EXPECT_EQ(answer.steps, "split i 4\nunroll i1");
  EXPECT_EQ(read_steps(R"({"undo": -1, "steps": ["a"]})").undo, 0);
  EXPECT_EQ(read_choice(R"({"primitives": ["magic", "layout", "layout"]})", primitives()),
            std::vector<std::string>{"layout"});
  EXPECT_EQ(read_source_block("Use `x`:\n```\nshort\n```\nSo:\n```c\nthe long one\n```"), "the long one\n");
}

TEST(Answers, ThatCannotBeReadSayWhy) {
  for (const char* text : {"", "split i 4", R"({"steps": ["split)", R"({"steps": "split i 4"})"})
    EXPECT_TRUE(has(error_of([&] { read_steps(text); }), "not a JSON object with a list \"steps\"")) << text;
  EXPECT_TRUE(has(error_of([] { read_steps(R"({"steps": [4]})"); }), "other than strings"));
  EXPECT_TRUE(has(error_of([] { read_source_block("```c\nvoid cut_off("); }), "no whole block"));
  const std::string deep = "{\"choices\": " + std::string(200000, '[') + std::string(200000, ']') + "}";
  EXPECT_TRUE(has(error_of([&] { content_of_reply(deep); }), "has no text"));
  for (const char* body : {"<html>", "[]", R"({"choices": []})"})
    EXPECT_TRUE(has(error_of([&] { content_of_reply(body); }), "not a chat completion")) << body;
}

}  // namespace
}  // namespace tw::tune
