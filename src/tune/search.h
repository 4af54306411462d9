// Proposers that need no model.
#pragma once

#include "tune/proposer.h"

namespace tw::tune {

/// Takes one of the fastest variants so far, and changes a few of its recipe's knobs or edits its steps. Only
/// the changed knobs are given to the recipe, so it chooses the rest to suit them. Knobs that have paid are
/// turned more often, and the changes of two good variants are combined.
std::unique_ptr<Proposer> make_search(const Ground& ground);

/// The baseline for a model: adds random legal steps to one of its own fastest variants.
std::unique_ptr<Proposer> make_random_search(const Ground& ground);

}  // namespace tw::tune
