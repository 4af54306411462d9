// What an engineer would try next on a loop tree, and why.
//
// Recipes write a whole schedule for an untouched kernel. Advice looks at the tree as it stands, however it
// came about, and names single moves: tile a contraction, put the dense loop innermost, keep sums in
// registers. All of it is proved legal, and none of it is promised to be faster; the timing says that.
#pragma once

#include "steps/schedule.h"
#include "targets/target.h"

namespace tw::server {

/// A `storage` step that only pads counts as a kind of its own.
constexpr const char* kPaddingKind = "pad";
constexpr std::array<int64_t, 4> kUsualPaddings{1, 2, 4, 8};

struct Advice {
  std::string kind;  // the name of the step that matters most in it
  Schedule steps;
  std::string reason;
  std::string statement;
  std::vector<std::string> names;  // of the loops and arrays at which it is offered
};

/// For the statements that run most often, in the order in which it is best taken.
std::vector<Advice> advise(const Program& program, const Target& target);

}  // namespace tw::server
