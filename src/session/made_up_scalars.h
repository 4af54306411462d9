#pragma once

#include "session/number.h"

namespace tw {

/// For timing. A float's value does not change the amount of work, as an integer's may.
inline void make_up_float_scalars(const Signature& signature, std::map<std::string, Number>& numbers) {
  double value = 0.7;
  for (const ScalarArgument& scalar : signature.scalars) {
    if (is_float(scalar.type)) numbers.try_emplace(scalar.name, value);
    value *= 0.9;
  }
}

}  // namespace tw
