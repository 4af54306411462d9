// What a click offers. Three sources meet here: the recipe's next steps, if the variant lies on its way; the
// advice of advice.h; and every other step that names the place, from tune/offers.h, proved or refused.
#pragma once

#include "server/advice.h"
#include "server/listing.h"

namespace tw::server {

struct Choice {
  std::string label;
  Schedule steps;
  std::string advice;  // why it is recommended, if it is
  std::optional<Refusal> refusal;
};

/// One kind of step.
struct Offer {
  std::string title;
  std::string explanation;
  std::vector<Choice> choices;  // best first
};

using Menu = std::vector<Offer>;  // best first

/// What is recommended after `done`, which gave `program`.
std::vector<Advice> recommend(const Program& program, const Target& target, const Schedule& done,
                              const Schedule& recipe);

/// Of the recommendations alone.
Menu make_menu(const std::vector<Advice>& recommended);
Menu make_menu(const std::vector<Advice>& recommended, const Program& program, const Target& target,
               const Place& place);

}  // namespace tw::server
