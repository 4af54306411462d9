// TMA: copies of a box between global and shared memory.
//
// In shared memory the box is dense, its first dimension innermost, and then each address is swizzled.
#pragma once

#include "sim/signals.h"

namespace tw::sim {

class Tma {
 public:
  /// Makes the tensor maps of a launch, and checks them as the driver does. `kernel` may be null.
  Tma(Monitor& monitor, Signals& signals, const Kernel* kernel);

  void load(const Thread& thread, const TensorCopy& copy);
  void store(Thread& thread, const TensorCopy& copy);

 private:
  struct Dimension {
    int64_t extent = 0;
    int64_t box = 0;
    int64_t stride = 0;  // in bytes
  };

  struct Map {
    std::string name;
    const Region* region = nullptr;
    std::vector<Dimension> dimensions;
    int swizzle = 0;
    int64_t box_bytes = 0;
  };

  /// A piece of shared memory, and the part of global memory that its first bytes stand for.
  struct Piece {
    int64_t shared = 0;
    Span global;
  };

  [[nodiscard]] Map encode(const TensorMap& map) const;
  void check(const Map& map) const;
  /// In the thread's own block.
  [[nodiscard]] std::vector<Piece> pieces_of(const Thread& thread, const TensorCopy& copy) const;

  Monitor& monitor_;
  Signals& signals_;
  int blocks_ = 1;  // of a cluster
  std::vector<Map> maps_;
};

}  // namespace tw::sim
