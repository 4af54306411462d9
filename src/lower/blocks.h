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

/// Calls `visitor` on `block` and on every Block inside it, outer ones first.
void for_each_block(Block& block, const std::function<void(Block&)>& visitor);
/// All that the instruction and those inside it read, write or name.
std::set<std::string> buffers_of(const Instruction& instruction);
bool stores_to(const Instruction& instruction, const std::string& buffer);

/// Whether it stores for a statement of the program, and not only for lowering's own counters.
bool runs_statements(const Instruction& instruction);

/// Several instructions that passes move together. `tidy` opens them.
Instruction as_one(Block block);
/// Null unless `as_one` made the instruction.
const Block* parts_of(const Instruction& instruction);
/// A loop from 0 that is unrolled whole.
Instruction unrolled(const std::string& name, int64_t count, Block body);

/// `block`, run only if `condition` holds.
Block guarded(const Expr& condition, Block block);

/// Whether the loop is expanded in full by the compiler that reads our source.
bool is_unrolled_whole(const For& loop);

}  // namespace tw::lowering
