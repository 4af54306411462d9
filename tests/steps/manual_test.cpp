// docs/steps.md says what the compiler does.
#include <sstream>

#include "common/expectations.h"
#include "common/source_tree.h"

namespace tw {
namespace {

std::string manual() {
  return read_file(source_tree() / "docs" / "steps.md");
}

TEST(Manual, ListsExactlyTheStepsOfTheTable) {
  std::string table = "| Step | What it does |\n|---|---|\n";
  for (const StepHelp& help : step_help()) {
    std::string usage;
    for (const char c : help.usage) usage += c == '|' ? "\\|" : std::string(1, c);
    table += fmt::format("| `{}` | {} |\n", usage, help.summary);
  }
  EXPECT_NE(manual().find(table + "\n"), std::string::npos) << "The table should be:\n" << table;
}

TEST(Manual, QuotesARealRefusal) {
  EXPECT_TRUE(has_text(manual(), refusal_of("product", "split k 4; parallel k0")));
}

// Calls `check` on each `sched` block of a page with the `tw` block before it, and gives the steps that they
// show.
std::set<std::string> check_examples(
    const std::string& page, const std::function<void(const std::string&, const std::string&)>& check) {
  std::istringstream lines(read_file(source_tree() / "docs" / page));
  std::string kernel;
  std::set<std::string> shown;
  for (std::string fence; std::getline(lines, fence);) {
    if (fence != "```tw" && fence != "```sched") continue;
    std::string block;
    for (std::string line; std::getline(lines, line) && line != "```";) block += line + "\n";
    if (fence == "```tw") {
      kernel = block;
      continue;
    }
    check(kernel, block);
    for (const Step& step : schedule_from(block)) shown.insert(step.words.front());
  }
  return shown;
}

TEST(Manual, ShowsEveryStepInAScheduleThatRuns) {
  std::set<std::string> shown =
      check_examples("steps.md", [](const std::string& kernel, const std::string& schedule) {
        EXPECT_TRUE(has_text(kernel, "exp(") ? is_close(kernel, schedule) : is_right(kernel, schedule));
      });
  shown.merge(check_examples("tensor-cores.md", [](const std::string& kernel, const std::string& schedule) {
    Program program = kernel_from(kernel);
    program.precision = Precision::Split;
    const Outcome outcome = try_out(program, schedule_from(schedule),
                                    {Sample(program, Sizes{{"m", 9}, {"n", 16}, {"l", 24}})}, {"sim:sm_90a"});
    EXPECT_FALSE(outcome.refusal) << schedule;
    EXPECT_EQ(outcome.fault + join(outcome.misfits, "\n"), "") << schedule;
  }));
  // The tutorial has a test of its own.
  shown.merge(check_examples("tutorial.md", [](const std::string&, const std::string&) {}));
  for (const StepHelp& help : step_help()) EXPECT_TRUE(shown.contains(std::string(help.name))) << help.name;
}

// Rows of its table end in a schedule, for the kernel before them.
TEST(Manual, GivesEquivalentsOfLoopysTransformationsThatRun) {
  std::istringstream lines(read_file(source_tree() / "docs" / "loopy.md"));
  std::string kernel;
  int rows = 0;
  for (std::string line; std::getline(lines, line);) {
    if (line == "```tw") {
      for (kernel.clear(); std::getline(lines, line) && line != "```";) kernel += line + "\n";
    } else if (line.starts_with("| `") && line.ends_with("` |")) {
      const size_t start = line.rfind("| `") + 3;
      EXPECT_TRUE(
          is_right(kernel, line.substr(start, line.size() - 3 - start), {"interp", "sim:sm_80", "sim:avx2"}));
      ++rows;
    }
  }
  EXPECT_GE(rows, 20);
}

}  // namespace
}  // namespace tw
