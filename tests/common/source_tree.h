// Where tests find the examples, the conformance cases and their other files.
#pragma once

#include "support/files.h"

namespace tw {

/// $TILEWRIGHT_SOURCE_DIR, which lets a test program run on another machine, or else where it was built from.
inline std::filesystem::path source_tree() {
  return environment("TILEWRIGHT_SOURCE_DIR").value_or(TILEWRIGHT_SOURCE_DIR);
}

}  // namespace tw
