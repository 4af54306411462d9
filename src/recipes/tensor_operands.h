// How each operand of a contraction reaches tensor cores.
//
// They read a plain array of their type that is dense along its own side or the depth. Anything else takes a
// route: a cheap prologue of the row operand is applied in registers, between shared memory and the product.
// Other prologues, and arrays that lie badly, first get a kernel that writes what the product can read.
#pragma once

#include "analysis/contraction.h"
#include "recipes/contraction.h"

namespace tw {

/// The type in which tensor cores may take the contraction's operands, if the machine and the precision allow
/// any. F32 stands for tf32.
std::optional<Type> tensor_type_of(const Scheduler& scheduler, const Contraction& contraction);

/// Makes the two operands arrays of the nest's tensor type, and notes their routes. It may swap the rows with
/// the columns, so that a prologue is the row operand's. True if that one is to be applied in registers.
bool route_operands(Scheduler& scheduler, ContractionNest& nest);

/// Whether the operand is windows of an array with a border of zeros, which asynchronous copies can gather.
bool is_gathered(const Scheduler& scheduler, const ContractionNest& nest, const Operand& operand);

}  // namespace tw
