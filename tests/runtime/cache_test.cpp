// What the cache keeps, and who can see it. cpu_test.cpp has its damaged and unwritable forms.
#include "runtime/cache.h"

#include "codegen/tools.h"

namespace tw {
namespace {

class Cache : public CompilingTest {
 protected:
  using Path = std::filesystem::path;
  using Perms = std::filesystem::perms;

  static Path entry(const std::string& key, size_t bytes = 10) {
    return cached({key}, ".x", [&] { return std::string(bytes, 'x'); }).file.value();
  }
  static void age(const Path& path, int hours) {
    last_write_time(path, std::filesystem::file_time_type::clock::now() - std::chrono::hours(hours));
  }
  /// It takes no room on the disk.
  Path hollow_file(const std::string& name, int64_t bytes, int hours) {
    const Path path = file("cache/tilewright/" + name, "");
    permissions(path.parent_path(), Perms::owner_all);
    resize_file(path, bytes);
    age(path, hours);
    return path;
  }
};

TEST_F(Cache, WhatWasUsedLongestAgoGoesFirst) {
  const Path used = entry("used");
  const Path unused = entry("unused");
  age(used, 10);
  age(unused, 9);
  const Path old = hollow_file("kernels/.a-draft", kCacheBytes / 2, 8);
  const Path recent = hollow_file("kernels/recent", kCacheBytes / 2, 1);
  const Path study = hollow_file("studies/mine", kCacheBytes, 100);
  entry("used");
  entry("small");
  EXPECT_TRUE(exists(old)) << "the cache is not measured for every entry";

  const Path large = entry("large", kCacheBytes / 16);
  EXPECT_TRUE(exists(large) && exists(used) && exists(recent) && exists(study));
  EXPECT_FALSE(exists(old) || exists(unused));
}

TEST_F(Cache, OneWithNoTallyIsMeasuredAtOnce) {
  const Path old = hollow_file("kernels/old", kCacheBytes, 1);
  EXPECT_TRUE(exists(entry("new")));
  EXPECT_FALSE(exists(old));
}

TEST_F(Cache, DirectoriesThatOthersCanReadAreClosed) {
  const Path kernels = entry("first").parent_path();
  for (const Path& directory : {kernels, kernels.parent_path()})
    permissions(directory, Perms::owner_all | Perms::others_read | Perms::group_exec);
  entry("first");
  for (const Path& directory : {kernels, kernels.parent_path()})
    EXPECT_EQ(status(directory).permissions(), Perms::owner_all);
}

}  // namespace
}  // namespace tw
