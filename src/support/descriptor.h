// An open file descriptor that closes itself.
#pragma once

#include <unistd.h>

#include <array>
#include <cerrno>
#include <optional>
#include <string>
#include <utility>

namespace tw {

/// Where a member reports failure, errno has the cause.
class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;
  ~Descriptor() { close(); }

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }
  bool close() { return number_ < 0 || ::close(std::exchange(number_, -1)) == 0; }

  [[nodiscard]] std::optional<std::string> read_to_end() const {
    std::string content;
    std::array<char, 1 << 16> chunk{};
    while (true) {
      const ssize_t count = ::read(number_, chunk.data(), chunk.size());
      if (count == 0) return content;
      if (count < 0 && errno != EINTR) return std::nullopt;
      if (count > 0) content.append(chunk.data(), count);
    }
  }

 private:
  int number_;
};

}  // namespace tw
