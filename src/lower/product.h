// A tensorized statement, as matrix instructions.
//
// wgmma reads shared memory through descriptors, which are derived here from each buffer's swizzle and from
// which of its axes is dense. mma.sync takes registers, which ldmatrix fills, transposing them where need be.
// ldmatrix moves no f64, so for that each thread reads its own elements.
#pragma once

#include "lower/passes.h"

namespace tw::lowering {

/// The named barrier of the warps that are no loaders. 0 is the block's, and later ones are for turns.
constexpr int kRoleBarrier = 1;

/// The code for the statement's three loops, as one instruction (see `as_one`). Nothing waits for a wgmma
/// yet. New names are added to `taken`. Throws an Error if an operand is not stored as the atom needs it.
Instruction make_product(Context& context, const Site& site, std::set<std::string>& taken);

/// These three are about wgmma alone.
bool has_product(const Block& block);
bool is_one_product(const Instruction& instruction);
/// Opens the groups of instructions that hold more than a product, so that others can go between their parts.
Block with_products_apart(Block block);

}  // namespace tw::lowering
