// Turns the expressions of a module into formulas, with the names that are in scope so far.
#pragma once

#include "sim/census/census.h"

namespace tw::census {

/// With negative lengths as 0.
std::vector<int64_t> shape_of(const Buffer& buffer);
/// Those of a Load or LoadPart.
std::vector<Expr> subscripts_of(const Expr& access);

class Translator {
 public:
  Translator(const Module& module, const Inputs& inputs, Formulas& formulas);

  /// Of one lane. A Let is translated when it is first needed, which most never are.
  Formula translate(const Expr& expr, int lane = 0);

  void define(const std::string& name, Formula value);
  void define(const Let& let);
  /// A thread's integer variable keeps the formula that was last stored to it in the text.
  void note(const Store& store);
  void enter_kernel(Formula block, Formula blocks, Formula thread);

 private:
  Formula element(const Expr& access, int lane);

  const Module& module_;
  const Inputs& inputs_;
  Formulas& formulas_;
  std::map<std::string, Expr> lets_;
  std::map<std::pair<std::string, int>, Formula> values_;  // by name and lane
  std::map<std::string, Formula> variables_;
  Formula block_ = 0;
  Formula blocks_ = 0;
  Formula thread_ = 0;
};

}  // namespace tw::census
