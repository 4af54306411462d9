// The sizes and scalars of a call, in the forms that the host and compiled code read.
#pragma once

#include "ir/signature.h"

namespace tw {

/// Made once and refilled for each call, so that a call allocates nothing.
struct CallValues {
  explicit CallValues(const Signature& signature);
  void assign(const Signature& signature, const Arguments& arguments);
  /// Of an integer or Bool expression over the variables.
  [[nodiscard]] int64_t compute(const Expr& expr) const;

  std::map<std::string, int64_t> variables;  // the sizes and scalars, as the bits of a Value
  std::vector<uint64_t> scalars;             // each at the start of its 8 bytes, in its own type
};

}  // namespace tw
