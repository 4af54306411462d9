// The tile of vector registers in which a CPU sums a product: each term takes one broadcast for each row, and
// one load for each vector of columns.
#pragma once

#include "ir/type.h"
#include "targets/target.h"

namespace tw {

constexpr double kFmaPorts = 2;

struct ProductShape {
  int64_t rows = 1;
  int64_t columns = 1;
  double terms = 1;
  Type type = Type::F32;
  bool is_plain = true;  // a term has two operands, and so needs no further register
};

struct RegisterTile {
  int64_t rows = 1;
  int64_t vectors = 1;
};

/// For the whole product, counting the padding at the edges and the stores at the end. Infinite if the tile
/// does not fit the registers.
double cycles_of(const CpuMachine& machine, const ProductShape& product, RegisterTile tile);

/// The tile that takes the fewest cycles, of those that are `vectors` wide if that is not 0.
RegisterTile choose_register_tile(const CpuMachine& machine, const ProductShape& product,
                                  int64_t vectors = 0);

/// The steps of a tile's sum that are best unrolled.
int64_t depth_unroll(const CpuMachine& machine);

}  // namespace tw
