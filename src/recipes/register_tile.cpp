#include "recipes/register_tile.h"

#include <cmath>

#include "support/algorithm.h"

namespace tw {
namespace {

constexpr double kLoadPorts = 2;
constexpr double kFmaLatency = 4;
constexpr int64_t kMostVectors = 4;
constexpr int64_t kMostRows = 16;
constexpr int64_t kMostRowsOfScalars = 6;

/// NEON and RVV take a row's factor as a scalar. Compilers load all rows' at once, each into a register and
/// by an address of its own, and spill if there are many.
bool multiplies_by_scalars(const CpuMachine& machine) {
  return machine.instruction_set == InstructionSet::Neon || machine.instruction_set == InstructionSet::Rvv;
}

}  // namespace

int64_t depth_unroll(const CpuMachine& machine) {
  // RISC-V's vector loads have no offset, so each unrolled step would need addresses of its own.
  return machine.instruction_set == InstructionSet::Rvv ? 1 : 4;
}

double cycles_of(const CpuMachine& machine, const ProductShape& product, RegisterTile tile) {
  const auto [rows, vectors] = tile;
  if (multiplies_by_scalars(machine) && rows > kMostRowsOfScalars) return INFINITY;
  const int64_t factors = multiplies_by_scalars(machine) ? rows : 1;
  const int64_t spare = factors + (machine.has_fma && product.is_plain ? 0 : 1);
  if (rows * vectors + vectors + spare > machine.vector_registers) return INFINITY;
  const int64_t lanes = machine.vector_bytes / bytes_of(product.type);
  const auto products = static_cast<double>(rows * vectors);
  const auto loads = static_cast<double>(rows + vectors);
  // Columns stream from L2, so a tile that uses each of them for few rows stalls a little.
  const double stream = 0.15 * static_cast<double>(vectors * machine.vector_bytes) / 32;
  const double step =
      std::max({products / kFmaPorts, loads / kLoadPorts, kFmaLatency + 0.5}) + 0.02 * loads + stream;
  const auto tiles =
      static_cast<double>(ceil_div(product.rows, rows) * ceil_div(product.columns, vectors * lanes));
  return tiles * (step * std::min(product.terms, 256.0) + 2 * products + 20);
}

RegisterTile choose_register_tile(const CpuMachine& machine, const ProductShape& product, int64_t vectors) {
  RegisterTile best{1, std::max<int64_t>(vectors, 1)};
  for (int64_t width = best.vectors; width <= (vectors == 0 ? kMostVectors : vectors); ++width) {
    for (int64_t rows = 1; rows <= kMostRows; ++rows) {
      if (cycles_of(machine, product, {rows, width}) < cycles_of(machine, product, best))
        best = {rows, width};
    }
  }
  return best;
}

}  // namespace tw
