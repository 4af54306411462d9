// What every function of the library throws when it cannot do as asked.
#pragma once

#include <stdexcept>

namespace tilewright {

/// Bad input, a refused step, a missing tool or a fault on the device. The message names the place and the
/// cause. A std::logic_error, by contrast, is a bug in Tilewright.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tilewright
