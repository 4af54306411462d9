// Fills in the prompts: what a model is told of a variant, and what it is asked.
#pragma once

#include "tune/chat_format.h"
#include "tune/moves.h"
#include "tune/prompts.h"
#include "tune/proposer.h"

namespace tw::tune {

constexpr size_t kMostPrimitivesAtOnce = 2;

class Questions {
 public:
  /// Throws an Error if a prompt has a mistake, so that none shows only after calls were paid for.
  Questions(const Ground& ground, const Problem& problem, const ModelOptions& options);

  /// Later questions about the variant tell what was wrong with an answer that made no variant.
  void note_lapse(Id variant, const std::string& what) { lapses_[variant] = what; }

  Question which_primitives(Id variant);
  Question apply_primitive(Id variant, const std::string& primitive);
  /// The baselines, which get no hints and no feedback.
  Question optimise(Id variant, bool thinks_aloud);

 private:
  [[nodiscard]] PromptValues values_for(Id variant) const;
  [[nodiscard]] std::string attempts_on(Id variant) const;
  [[nodiscard]] std::string describe_outcome(const Entry& entry) const;
  std::vector<std::string> some_legal_steps(const store::Variant& variant,
                                            const std::vector<std::string>& names);
  [[nodiscard]] Question question(const std::string& file, const PromptValues& values,
                                  const std::string& schema) const;

  Ground ground_;
  Prompts prompts_;
  std::string section_;
  PromptValues constants_;
  double operations_;
  Moves moves_;
  std::map<Id, std::string> lapses_;  // the last of each variant
};

}  // namespace tw::tune
