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

}  // namespace
}  // namespace tw::tune
