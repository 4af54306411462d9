// The steps that may come next in a schedule.
//
// They are written from the usage lines of the table of steps, with the tree's own loops, statements and
// arrays in the places of LOOP, STATEMENT and ARRAY, and with numbers that suit the machine. So a new step is
// offered without a word here. Whether an offer is legal is for the step itself to prove.
#pragma once

#include "steps/schedule.h"
#include "targets/target.h"

namespace tw::tune {

struct Offer {
  Step step;
  /// What it names, for an interface in which one clicks on these. Loops are without their statement.
  std::vector<std::string> loops, statements, arrays;
  /// Once it is judged: why it is not legal.
  std::optional<Refusal> refusal;
};

/// Not yet judged, and so quick. Marks that mean nothing on the target are left out, and so are the steps
/// that change how the kernel is called.
std::vector<Offer> make_offers(const Program& program, const Target& target);

/// As `try_schedule`, but a fault of the compiler is a refusal too: among thousands of steps that nobody
/// would write, one must not end the search.
std::variant<Program, Refusal> try_steps(const Program& program, const Schedule& steps);

/// Proves or refuses each, on `threads` threads. Drops those that would change nothing.
std::vector<Offer> judge_offers(const Program& program, std::vector<Offer> offers, int threads = 1);

/// Whether the offer names this loop, statement or array.
bool concerns(const Offer& offer, const std::string& name);

}  // namespace tw::tune
