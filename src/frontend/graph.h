// Depth-first order without recursion, since a chain of statements can be longer than the stack is deep.
#pragma once

#include <cstddef>
#include <vector>

namespace tw::frontend {

/// For each node, the nodes that it needs.
using Graph = std::vector<std::vector<size_t>>;

struct Traversal {
  /// Every node comes after those that it needs, cycles aside, and otherwise as early as its number allows.
  std::vector<size_t> order;
  /// One cycle, if there are any: each node needs the next, and the last needs the first.
  std::vector<size_t> cycle;
};

Traversal traverse(const Graph& needs);

}  // namespace tw::frontend
