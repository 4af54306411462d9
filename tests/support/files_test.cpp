#include <sys/stat.h>

#include <thread>

#include "codegen/tools.h"
#include "support/hash.h"

namespace tw {
namespace {

namespace fs = std::filesystem;
using Files = CompilingTest;

TEST_F(Files, KeepEveryByte) {
  const std::string content = std::string(200000, 'x') + std::string("\0\r\n", 3);
  EXPECT_EQ(read_file(file("data", content)), content);
  EXPECT_EQ(read_file(file("data", "")), "");
  EXPECT_EQ(std::distance(fs::directory_iterator(file("")), fs::directory_iterator()), 1);
}

TEST_F(Files, ErrorsNameTheFileAndTheCause) {
  EXPECT_TRUE(fails_with("absent: No such file", [&] { read_file(file("absent")); }));
  EXPECT_TRUE(fails_with("Is a directory", [&] { read_file(file("")); }));
  EXPECT_TRUE(fails_with("Is a directory", [&] { write_file(file(""), "x"); }));
  EXPECT_TRUE(fails_with("absent/out: No such file", [&] { write_file(file("absent/out"), "x"); }));
  fs::create_symlink("loop", file("loop"));
  EXPECT_TRUE(fails_with("symbolic links", [&] { write_file(file("loop"), "x"); }));
}

TEST_F(Files, WritingReplacesTheFileButKeepsLinksAndPermissions) {
  fs::permissions(file("real", "old"), fs::perms::owner_all);
  fs::create_symlink("real", file("link"));
  fs::create_hard_link(file("real"), file("as_a_reader_holds_it"));
  write_file(file("link"), "new");
  EXPECT_TRUE(fs::is_symlink(file("link")));
  EXPECT_EQ(read_file(file("real")), "new");
  EXPECT_EQ(read_file(file("as_a_reader_holds_it")), "old");
  EXPECT_EQ(fs::status(file("real")).permissions(), fs::perms::owner_all);
}

TEST_F(Files, PipesWork) {
  ASSERT_EQ(::mkfifo(file("pipe").c_str(), 0600), 0);
  std::thread writer([&] { write_file(file("pipe"), "through"); });
  EXPECT_EQ(read_file(file("pipe")), "through");
  writer.join();
}

TEST(Process, ArgumentsStayText) {
  EXPECT_EQ(run_process({"printf", "%s|", "a b", "$HOME", "; *"}).output, "a b|$HOME|; *|");
}

TEST(Process, ReportsHowItEnded) {
  const ProcessResult result = run_process({"sh", "-c", "cat; echo out; echo err >&2; exit 3"});
  EXPECT_EQ(result.status, 3);
  EXPECT_EQ(result.output, "out\nerr\n");
  EXPECT_EQ(run_process({"sh", "-c", "kill -9 $$"}).status, 128 + 9);
  EXPECT_TRUE(fails_with("no such program", [] { run_process({"no-such-program"}); }));
}

TEST(DynamicLibraries, NameWhatIsMissing) {
  EXPECT_TRUE(fails_with("libabsent.so", [] { DynamicLibrary("libabsent.so"); }));
  const DynamicLibrary math("libm.so.6");
  EXPECT_EQ(math.get<double(double)>("sqrt")(9), 3);
  EXPECT_EQ(math.find<void()>("absent"), nullptr);
  EXPECT_TRUE(fails_with("libm.so.6 has no function absent", [&] { return math.get<void()>("absent"); }));
}

TEST(Digest, SeesWherePartsEnd) {
  EXPECT_NE(digest({"ab", "c"}), digest({"a", "bc"}));
  EXPECT_EQ(digest({"ab", "c"}).size(), kDigestLength);
}

}  // namespace
}  // namespace tw
