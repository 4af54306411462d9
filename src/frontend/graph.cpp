#include "frontend/graph.h"

#include <algorithm>
#include <cstdint>

namespace tw::frontend {

Traversal traverse(const Graph& needs) {
  enum class State : uint8_t { New, Open, Done };
  std::vector<State> states(needs.size(), State::New);
  std::vector<size_t> followed(needs.size());
  std::vector<size_t> path;
  Traversal traversal;
  const auto reach = [&](size_t node) {
    if (states[node] == State::New) {
      states[node] = State::Open;
      path.push_back(node);
    } else if (states[node] == State::Open && traversal.cycle.empty()) {
      traversal.cycle.assign(std::ranges::find(path, node), path.end());
    }
  };
  for (size_t start = 0; start < needs.size(); ++start) {
    reach(start);
    while (!path.empty()) {
      const size_t node = path.back();
      if (followed[node] < needs[node].size()) {
        reach(needs[node][followed[node]++]);
        continue;
      }
      states[node] = State::Done;
      traversal.order.push_back(node);
      path.pop_back();
    }
  }
  return traversal;
}

}  // namespace tw::frontend
