// The matrix instructions of tensor cores, as data.
//
// All of them give each warp 16 rows of the result, take 32 bytes of each operand's depth, and spread the
// sums over a warp's threads in the same way (see MatrixMultiply), so one layout of registers serves them
// all.
#pragma once

#include "ir/type.h"
#include "targets/target.h"

namespace tw {

struct Atom {
  std::string name;  // "wgmma.m64n256k16", "mma.m16n8k16"
  bool by_warp_group = false;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;

  static constexpr int64_t kWarpRows = 16;
  static constexpr int64_t kDepthBytes = 32;

  [[nodiscard]] int64_t warps() const { return rows / kWarpRows; }
  /// The fewest columns that a warp takes: ldmatrix feeds two of the small atoms at once.
  [[nodiscard]] int64_t warp_columns() const { return by_warp_group ? columns : 2 * columns; }
  /// f32 is read as tf32.
  [[nodiscard]] bool takes(Type type) const {
    return is_float(type) && depth * bytes_of(type) == kDepthBytes;
  }
  [[nodiscard]] bool runs_on(const GpuMachine& machine) const {
    return by_warp_group ? machine.has_wgmma : machine.has_mma;
  }
};

const std::vector<Atom>& atoms();
/// Null if there is none.
const Atom* atom_named(std::string_view name);

/// The widest atom of a kind that takes `type` and whose columns divide `columns`. Null if there is none.
const Atom* widest_atom(bool by_warp_group, Type type, int64_t columns);

}  // namespace tw
