#include "runtime/cache.h"

#include <sys/stat.h>
#include <unistd.h>

#include "support/error.h"
#include "support/files.h"
#include "support/hash.h"

namespace tw {
namespace {

namespace fs = std::filesystem;

/// Makes the directory if it is missing. False if it is another user's, or has one of the `forbidden`
/// permissions.
bool claim_directory(const fs::path& path, mode_t forbidden) {
  ::mkdir(path.c_str(), S_IRWXU);
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == ::geteuid() &&
         (status.st_mode & forbidden) == 0;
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
  if (std::optional<std::string> content = read_entry(file, name)) return {std::move(*content), file};

  std::string content = make();
  try {
    write_file(file, content + digest({name, content}));
  } catch (const Error&) {
    return {std::move(content), std::nullopt};
  }
  return {std::move(content), file};
}

std::string tool_identity(const fs::path& tool) {
  std::error_code ignored;
  const fs::path file = fs::canonical(tool, ignored);
  return fmt::format("{} {} {}", file.string(), fs::file_size(file, ignored),
                     fs::last_write_time(file, ignored).time_since_epoch().count());
}

}  // namespace tw
