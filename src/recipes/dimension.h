// What recipes size their tiles by.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tw {

/// A loop with its likely length.
struct Dimension {
  std::string loop;
  int64_t extent = 1;
  bool is_known = false;
};

std::vector<std::string> loops_of(const std::vector<Dimension>& dimensions);
double product_of(const std::vector<Dimension>& dimensions);

}  // namespace tw
