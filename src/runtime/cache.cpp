#include "runtime/cache.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "support/algorithm.h"
#include "support/error.h"
#include "support/files.h"
#include "support/hash.h"

namespace tw {
namespace {

namespace fs = std::filesystem;

constexpr int64_t kDiskBlock = 4096;
// The cache is measured each time that this much has been added, and then leaves room for as much again.
constexpr int64_t kBytesBetweenTrims = kCacheBytes / 16;

/// Makes the directory if it is missing, and closes it to other users. False if it is another user's, or has
/// had one of the `forbidden` permissions, so that its files may be anyone's.
bool claim_directory(const fs::path& path, mode_t forbidden) {
  ::mkdir(path.c_str(), S_IRWXU);
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0 || !S_ISDIR(status.st_mode)) return false;
  if (status.st_uid != ::geteuid() || (status.st_mode & forbidden) != 0) return false;
  if ((status.st_mode & (S_IRWXG | S_IRWXO)) != 0) ::chmod(path.c_str(), status.st_mode & S_IRWXU);
  return true;
}

/// Removes the files that were used longest ago, among them any drafts that killed processes left.
void trim_cache(const fs::path& directory) {
  std::vector<std::tuple<double, int64_t, fs::path>> files;  // with their dates and bytes
  std::error_code error;
  for (fs::directory_iterator file(directory, error); file != fs::directory_iterator();
       file.increment(error)) {
    if (struct stat status{}; ::lstat(file->path().c_str(), &status) == 0 && S_ISREG(status.st_mode)) {
      files.emplace_back(status.st_mtim.tv_sec + 1e-9 * status.st_mtim.tv_nsec,
                         round_up(status.st_size, kDiskBlock), file->path());
    }
  }
  std::ranges::sort(files, std::greater());
  int64_t total = 0;
  for (const auto& [date, bytes, path] : files) {
    total += bytes;
    if (total > kCacheBytes - kBytesBetweenTrims) ::unlink(path.c_str());
  }
}

/// Measuring a full cache takes longer than a compilation. So processes keep a tally, a file that grows by a
/// byte for each block that they add; appending needs no lock.
void note_cache_growth(const fs::path& directory, size_t bytes) {
  const fs::path path = directory.string() + ".tally";
  const Descriptor tally(::open(path.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, S_IRUSR | S_IWUSR));
  const std::string marks(ceil_div(bytes, kDiskBlock), '.');
  const bool is_noted =
      tally && std::cmp_equal(::write(tally.number(), marks.data(), marks.size()), marks.size());
  const int64_t blocks = is_noted ? ::lseek(tally.number(), 0, SEEK_CUR) : 0;
  // A new tally knows nothing of what was there before it.
  if (std::cmp_greater(blocks, marks.size()) && blocks * kDiskBlock < kBytesBetweenTrims) return;
  std::error_code ignored;
  fs::resize_file(path, 1, ignored);
  trim_cache(directory);
}

std::optional<fs::path> kernel_directory() {
  const std::optional<fs::path> root = cache_directory();
  if (!root || !claim_directory(*root / "kernels", S_IWGRP | S_IWOTH)) return std::nullopt;
  return *root / "kernels";
}

std::optional<std::string> read_entry(const fs::path& file, const std::string& name) {
  std::error_code ignored;
  if (!fs::is_regular_file(file, ignored)) return std::nullopt;
  try {
    const std::string stored = read_file(file);
    std::string content = stored.substr(0, stored.size() - std::min(stored.size(), kDigestLength));
    if (stored.ends_with(digest({name, content}))) return content;
  } catch (const Error&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace

std::optional<fs::path> cache_directory() {
  // The XDG specification says to ignore a relative path.
  fs::path parent = environment("XDG_CACHE_HOME").value_or("");
  if (!parent.is_absolute()) parent = fs::path(environment("HOME").value_or("")) / ".cache";
  if (!parent.is_absolute()) return std::nullopt;
  std::error_code ignored;
  fs::create_directories(parent, ignored);
  // Many systems give each user a group of their own, and let it write.
  if (!claim_directory(parent / "tilewright", S_IWOTH)) return std::nullopt;
  return parent / "tilewright";
}

CacheEntry cached(const std::vector<std::string>& key, std::string_view extension,
                  const std::function<std::string()>& make) {
  const std::optional<fs::path> directory = kernel_directory();
  if (!directory) return {make(), std::nullopt};
  const std::string name = digest({key.begin(), key.end()}) + std::string(extension);
  const fs::path file = *directory / name;
  if (std::optional<std::string> content = read_entry(file, name)) {
    ::utimensat(AT_FDCWD, file.c_str(), nullptr, 0);  // its date is that of its last use
    return {std::move(*content), file};
  }

  std::string content = make();
  try {
    write_file(file, content + digest({name, content}));
  } catch (const Error&) {
    return {std::move(content), std::nullopt};
  }
  note_cache_growth(*directory, content.size() + kDigestLength);
  return {std::move(content), file};
}

std::string tool_identity(const fs::path& tool) {
  std::error_code ignored;
  const fs::path file = fs::canonical(tool, ignored);
  return fmt::format("{} {} {}", file.string(), fs::file_size(file, ignored),
                     fs::last_write_time(file, ignored).time_since_epoch().count());
}

}  // namespace tw
