// Where an array lives.
#pragma once

#include <string>

namespace tw::python {

struct Device {
  static constexpr int kHost = -1;

  int ordinal = kHost;  // or the number of a CUDA device

  [[nodiscard]] bool is_cuda() const { return ordinal != kHost; }
  [[nodiscard]] std::string name() const {
    return is_cuda() ? "CUDA device " + std::to_string(ordinal) : "the CPU";
  }
  bool operator==(const Device&) const = default;
};

}  // namespace tw::python
