#include "recipes/dimension.h"

namespace tw {

std::vector<std::string> loops_of(const std::vector<Dimension>& dimensions) {
  std::vector<std::string> loops;
  loops.reserve(dimensions.size());
  for (const Dimension& dimension : dimensions) loops.push_back(dimension.loop);
  return loops;
}

double product_of(const std::vector<Dimension>& dimensions) {
  double product = 1;
  for (const Dimension& dimension : dimensions) product *= static_cast<double>(dimension.extent);
  return product;
}

}  // namespace tw
