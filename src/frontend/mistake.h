// How the front end complains. Passes know only positions; parse_kernel adds the file's name and the line.
#pragma once

#include <vector>

#include "support/error.h"
#include "support/source.h"

namespace tw::frontend {

class Mistake : public std::runtime_error {
 public:
  Mistake(Position where, const std::string& message) : std::runtime_error(message), at(where) {}

  Position at;
};

struct Warning {
  Position at;
  std::string message;
};
using Warnings = std::vector<Warning>;

template <typename... Args>
[[noreturn]] void refuse(Position at, fmt::format_string<Args...> format, Args&&... args) {
  throw Mistake(at, fmt::format(format, std::forward<Args>(args)...));
}

/// Gives a place to the Errors of lower layers, such as an overflow or the solver's work limit.
template <typename Work>
decltype(auto) blaming(Position at, const Work& work) {
  try {
    return work();
  } catch (const Error& error) {
    throw Mistake(at, error.what());
  }
}

// Limits that keep the stack, the memory and the time of a compilation in bounds.
constexpr int kDeepestNesting = 200;        // of brackets, prefix operators and blocks
constexpr int kLongestChain = 1000;         // of operations, each an operand of the next
constexpr int kLargestExpansion = 200'000;  // operations in one expression, and from all rules together
constexpr size_t kMostStatements = 20'000;
constexpr size_t kMostSizes = 256;
constexpr size_t kMostAssumptions = 256;  // conditions in all `assume` lines together
constexpr size_t kMostBounds = 16;        // at either end of one loop
constexpr size_t kMostLoops = 32;         // around one statement, its reductions included

}  // namespace tw::frontend
