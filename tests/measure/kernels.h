// Kernels with fixed sizes, as `bench` meets them.
#pragma once

#include "frontend/kernels.h"
#include "session/call.h"

namespace tw {

inline const std::string kCube = "domain {[i,j,k]: 0<=i<m and 0<=j<n and 0<=k<l}\n";
inline const std::string kMatmul = kCube + "c[i,j] = sum(k, a[i,k]*b[k,j])";

inline Program fixed_program(const std::string& text, const SizeValues& sizes) {
  return specialize(program_of(text), sizes);
}

}  // namespace tw
