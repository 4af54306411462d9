// A ring that outlives the loop around it keeps its place in a counter, which each thread has for itself.
#pragma once

#include "lower/passes.h"

namespace tw::lowering {

class Counter {
 public:
  /// Adds a private scalar, and its start at 0 to `prologue`. It counts modulo `period`.
  Counter(Context& context, const std::string& wanted, int64_t period, Block& prologue);

  /// As an Index.
  [[nodiscard]] Expr value() const;
  /// Adds 1, or if there is a condition, where that holds.
  [[nodiscard]] Block advance(const Expr& condition = boolean(true)) const;

 private:
  std::string name_;
  int64_t period_;
};

/// Adds a buffer that the loop tree did not have, and gives its name.
std::string add_buffer(Context& context, const std::string& wanted, Buffer buffer);

/// Puts `slot` before the subscripts of every access to a buffer.
void add_slot(Block& block, const std::string& buffer, const Expr& slot);

/// Removes the Declares of the buffers that are `wanted` from the block itself, and gives their names.
std::vector<std::string> take_declared(Block& block, const std::function<bool(const std::string&)>& wanted);

}  // namespace tw::lowering
