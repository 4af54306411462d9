// Whole files, scratch directories and the environment.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tw {

/// Also reads pipes and devices. Throws an Error that names the file and the cause.
std::string read_file(const std::filesystem::path& path);

/// Readers see the old content or the new, never a part, and a failure leaves the old. Follows symbolic
/// links and keeps the permissions of a file that exists. A pipe or device is written in place.
/// Throws an Error that names the file and the cause.
void write_file(const std::filesystem::path& path, std::string_view content);

/// A new directory that only this user can enter. It is removed, with all it holds, at the end of its life.
class TemporaryDirectory {
 public:
  TemporaryDirectory();
  TemporaryDirectory(const TemporaryDirectory&) = delete;
  TemporaryDirectory& operator=(const TemporaryDirectory&) = delete;
  ~TemporaryDirectory();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

/// Nothing if the variable is unset or empty.
std::optional<std::string> environment(const char* name);
/// The entries of a variable such as PATH.
std::vector<std::filesystem::path> path_list(const char* variable);

}  // namespace tw
