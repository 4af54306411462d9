// Edits that take temporaries and their definitions out of the tree.
#pragma once

#include "steps/edit.h"

namespace tw {

/// The step `inline`. If it refuses, it has changed nothing.
void inline_definition(Program& program, const std::string& id);

/// Removes the temporaries that nothing reads, and the statements that write them.
void erase_unread(Program& program);

/// Puts an assignment of `value` in the place of a reduction, and inlines it if that is possible.
void replace_reduction(Program& program, const std::string& id, const Expr& value);

/// If the statement only copies one tile to another, which nothing else needs, makes the two one.
void merge_copy(Program& program, const std::string& id);

/// Makes every access to the temporary `from` one to `to`, and forgets the old name.
void redirect_temporary(Program& program, const std::string& from, const std::string& to);

}  // namespace tw
