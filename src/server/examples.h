// The kernels of examples/, which are built in, with sizes that suit a first look.
#pragma once

#include "tune/problem.h"

namespace tw::server {

struct Example {
  std::string title;
  std::string summary;
  tune::Problem problem;  // with no target
};

/// A GPU gets larger sizes, since it takes more work to fill.
std::vector<Example> examples_for(const Target& target);

}  // namespace tw::server
