#include "ir/simt.h"

#include <fmt/core.h>

namespace tw::simt {

// All these lists are in the order of their enumerations.

Expr coordinate(Quantity quantity, int axis) {
  return Expr({.op = Op::Coordinate, .type = Type::I32, .integer = 3 * static_cast<int>(quantity) + axis});
}

std::string name_of_coordinate(const Expr& node) {
  constexpr std::array kNames{"threadIdx", "blockIdx", "blockDim", "gridDim"};
  return fmt::format("{}.{}", kNames.at(node->integer / 3), "xyz"[node->integer % 3]);
}

Type Collective::type() const {
  if (kind <= Kind::ShuffleXor) return value->type;
  return kind == Kind::CountBlock ? Type::I32 : Type::U32;
}

std::string_view name_of(Atomic::Kind kind) {
  constexpr std::array kNames{"add", "min", "max",       "nan_min",   "nan_max",  "and",
                              "or",  "xor", "increment", "decrement", "exchange", "compare_exchange"};
  return kNames.at(static_cast<size_t>(kind));
}

std::string_view name_of(Collective::Kind kind) {
  constexpr std::array kNames{"shuffle_from", "shuffle_up", "shuffle_down", "shuffle_xor", "ballot",
                              "match",        "sync_warp",  "active",       "count_block", "sync_grid"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace tw::simt
