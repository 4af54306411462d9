// The recipes that start from a maximum and the sums of exp(score - maximum): attention, and a single pass
// for what needs only the sums, such as logsumexp and cross-entropy. A softmax whose rows a GPU cannot keep
// takes two passes.
#pragma once

#include "analysis/softmax.h"
#include "recipes/loops.h"

namespace tw {

/// Gives the statements that need no other recipe.
std::set<std::string> schedule_softmaxes(Scheduler& scheduler);

/// Brings the maximum and its sums into the same loops, and takes the factors out of the sums that `online`
/// would refuse. Abandons if there are no such sums.
Softmax prepare_softmax(Scheduler& scheduler, const std::string& maximum);

/// Applies `online`, with these words after the statement. Gives the other passes over the keys that it
/// leaves.
std::vector<Path> merge_passes(Scheduler& scheduler, const std::string& maximum,
                               const std::string& arguments);
/// The same, but abandons if there are any.
void take_one_pass(Scheduler& scheduler, const std::string& maximum, const std::string& arguments);

/// The statements in the outermost loop around `statement`.
std::vector<Site> sites_beside(const Scheduler& scheduler, const std::string& statement);

}  // namespace tw
