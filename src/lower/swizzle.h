// Where the elements of a swizzled buffer lie.
//
// Its rows are cut into panels as wide as the swizzle, stored one after another. In each 128 bytes, the
// 16-byte pieces trade places by an XOR with the number of those 128 bytes, so a column of pieces covers all
// banks. TMA and wgmma do the same to the addresses that they make (PTX ISA, "Swizzling Modes"). For bf16 and
// 128 bytes:
//
//   s[i,k]   becomes   s[k // 64, i, 8*((k % 64 // 8) ^ (i % 8)) + k % 8]
#pragma once

#include "ir/program.h"

namespace tw::lowering {

constexpr int64_t kPieceBytes = 16;
/// The pattern repeats after this many rows.
constexpr int64_t kSwizzleRows = 8;

/// In elements; the whole stored row if there is no swizzle.
int64_t panel_width(const Temporary& temporary);
int64_t panel_bytes(const Temporary& temporary);

/// The distance in 16-byte pieces from the first element to this one, before the XOR.
Expr piece_offset(const Temporary& temporary, const std::vector<Expr>& subscripts);

}  // namespace tw::lowering
