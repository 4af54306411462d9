#include "tune/confinement.h"

#include "codegen/tools.h"
#include "support/process.h"

namespace tw::tune {
namespace {

// As /usr/local/cuda/lib64 is.
TEST(Confinement, TakesALinkInAFolderThatItShowsAlready) {
  REQUIRE_TOOL(find_program("bwrap").has_value(), "bubblewrap");
  const TemporaryDirectory toolkit;
  const TemporaryDirectory libraries;
  std::filesystem::create_directory_symlink(libraries.path(), toolkit.path() / "lib64");
  EXPECT_NO_THROW(require_confinement(
      {.program = find_program("true").value(), .readable = {toolkit.path(), toolkit.path() / "lib64"}}));
}

TEST(Confinement, LetsAGpusDriverNameItsThreadsButWriteNothingElseInProc) {
  REQUIRE_TOOL(find_program("bwrap").has_value(), "bubblewrap");
  const TemporaryDirectory scratch;
  std::vector<std::string> command = confined_worker({.program = "/bin/sh", .has_gpu = true})(scratch.path());
  command.back() = "-c";
  command.emplace_back(
      "echo name >/proc/self/comm && echo named; find /proc/sys /proc/sysrq-trigger -writable 2>/dev/null");
  EXPECT_EQ(run_process(command).output, "named\n");
}

}  // namespace
}  // namespace tw::tune
