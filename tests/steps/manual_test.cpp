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

// Each `sched` block is for the `tw` block before it.
TEST(Manual, ShowsEveryStepInAScheduleThatRuns) {
  std::istringstream lines(manual());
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
    EXPECT_TRUE(has_text(kernel, "exp(") ? is_close(kernel, block) : is_right(kernel, block));
    for (const Step& step : schedule_from(block)) shown.insert(step.words.front());
  }
  for (const StepHelp& help : step_help())
    EXPECT_TRUE(shown.contains(std::string(help.name)) || is_for_tensor_cores(help.name)) << help.name;
}

}  // namespace
}  // namespace tw
