// Whole files, scratch directories and the environment.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/descriptor.h"

namespace tw {

/// Also reads pipes and devices. Throws an Error that names the file and the cause.
std::string read_file(const std::filesystem::path& path);

/// Readers see the old content or the new, never a part, and a failure leaves the old. Follows symbolic
/// links and keeps the permissions of a file that exists. A pipe or device is written in place.
/// Throws an Error that names the file and the cause.
void write_file(const std::filesystem::path& path, std::string_view content);

/// As `write_file`, a part at a time. Unless it is committed, it leaves no trace.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  void write(std::string_view content);
  void commit();
  /// Where the content is until then; empty for a pipe or device.
  [[nodiscard]] const std::filesystem::path& draft() const { return draft_; }

 private:
  /// Also sets `target_` and `draft_`.
  int open();

  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path draft_;
  Descriptor file_;
  bool is_committed_ = false;
};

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
