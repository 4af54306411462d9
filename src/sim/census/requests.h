// The addresses that lanes use together, at one of the points where the census saw an access.
#pragma once

#include "sim/census/census.h"

namespace tw::census {

struct Lane {
  int number = 0;
  std::vector<int64_t> subscripts;  // of its first element
  int64_t address = 0;              // in bytes, from the start of the buffer's memory
  int64_t bytes = 0;
};

struct Request {
  enum class Across : uint8_t {
    Warp,
    Vector,
    Iterations,  // consecutive ones of the innermost loop, where no lanes run together
    Box,         // the first rows of what TMA moves
    None,
  };

  Across across = Across::None;
  int lane_count = 0;
  std::vector<Lane> lanes;  // those that take part
  Box point;
  const Scope* loop = nullptr;  // the innermost that has several iterations here
  /// The bytes by which the first lane moves in that loop's next iteration.
  std::optional<int64_t> step;
};

/// `point` is one of the access's scope. A subscript that is not known gets an arbitrary value on its axis.
Request request_at(const Module& module, const Census& census, const Access& access, const Box& point);

}  // namespace tw::census
