// Walking and editing the thread-level IR.
#pragma once

#include "lower/passes.h"

namespace tw::lowering {

// The overloads for blocks below would otherwise hide these.
using tw::change_expressions;
using tw::rewrite;
using tw::substitute;

/// Calls `visitor` on the host's block and on each kernel's, with the ranges of block and thread numbers.
void for_each_body(Module& module, const std::function<void(Block&, const Ranges&)>& visitor);

/// Replaces each instruction by what `change` makes of it, inner ones first.
void rewrite(Block& block, const std::function<Block(Instruction)>& change);
void change_expressions(Block& block, const std::function<Expr(const Expr&)>& change);
/// Replaces variables and simplifies.
void substitute(Block& block, const Substitution& values);
bool has_instruction(const Block& block, const std::function<bool(const Instruction&)>& wanted);

/// `block`, run only if `condition` holds.
Block guarded(const Expr& condition, Block block);

/// Whether the loop is expanded in full by the compiler that reads our source.
bool is_unrolled_whole(const For& loop);

}  // namespace tw::lowering
