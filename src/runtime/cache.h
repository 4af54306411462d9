// Compiled kernels on disk, one file each, named after everything that went into them.
//
// A file ends with a digest of its key and content, so a damaged one is noticed and made again. Writes are
// atomic, so processes need no lock: at worst two compile the same thing. A cache that cannot be used only
// costs time. Only its user can enter it, and when it is full, the entries that were used longest ago go.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace tw {

/// The most that compiled kernels take together. Studies and tuning winners are not counted, and never
/// removed.
constexpr int64_t kCacheBytes = 512 << 20;

/// $XDG_CACHE_HOME/tilewright, or else ~/.cache/tilewright, made if need be. Nothing if that fails, or if
/// someone else could write there: what the cache holds gets run.
std::optional<std::filesystem::path> cache_directory();

struct CacheEntry {
  std::string content;
  /// The content, then its digest. Absent if it could not be stored.
  std::optional<std::filesystem::path> file;
};

/// Calls `make` only if the cache lacks the entry.
CacheEntry cached(const std::vector<std::string>& key, std::string_view extension,
                  const std::function<std::string()>& make);

/// A part of a key that changes when the tool in this file is replaced.
std::string tool_identity(const std::filesystem::path& tool);

}  // namespace tw
