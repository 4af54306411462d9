// The sizes and scalars of a call, in the forms that the host and compiled code read.
#pragma once

#include <unordered_map>

#include "ir/signature.h"

namespace tw {

/// Made once and refilled for each call, so that a call allocates nothing. One that repeats the last
/// call's values computes nothing either.
class CallValues {
 public:
  explicit CallValues(const Signature& signature);
  void assign(const Signature& signature, const Arguments& arguments);
  /// The only way to change one of the `variables`.
  void set(const std::string& name, int64_t value);
  /// Of an integer or Bool expression over the variables.
  [[nodiscard]] int64_t compute(const Expr& expr) const;

  std::map<std::string, int64_t> variables;  // the sizes and scalars, as the bits of a Value
  std::vector<uint64_t> scalars;             // each at the start of its 8 bytes, in its own type

 private:
  struct Result {
    Expr expr;  // kept, so that no other gets its address
    int64_t value = 0;
    uint64_t version = 0;
  };

  [[nodiscard]] int64_t compute_afresh(const Expr& expr) const;

  std::vector<std::optional<int64_t>> assigned_;  // the sizes, then the scalars
  uint64_t version_ = 1;                          // of the variables
  mutable std::unordered_map<const ExprNode*, Result> results_;
};

}  // namespace tw
