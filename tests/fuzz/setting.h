// The variables that lengthen or replay a fuzzer's run.
#pragma once

#include "support/files.h"

namespace tw {

inline uint64_t setting(const char* name, uint64_t fallback) {
  const auto text = environment(name);
  return text ? std::stoull(*text) : fallback;
}

}  // namespace tw
