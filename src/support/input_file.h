// A file, pipe or device that is read a part at a time.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "support/descriptor.h"

namespace tw {

/// Throws an Error that names the file and the cause.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  /// Gives fewer than `bytes` only at the end.
  size_t read(void* destination, size_t bytes);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Nothing for a pipe or device.
  [[nodiscard]] std::optional<int64_t> size() const;
  [[nodiscard]] int64_t position() const { return position_; }

 private:
  [[noreturn]] void fail_to_read() const;

  std::filesystem::path path_;
  Descriptor file_;
  int64_t position_ = 0;
};

}  // namespace tw
