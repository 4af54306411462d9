// Builds and loads a stand-in for one of NVIDIA's libraries.
#pragma once

#include "codegen/tools.h"
#include "common/source_tree.h"
#include "support/algorithm.h"

namespace tw {

/// `source` is a C file under tests/. Loaded under the library's `name`, it is what the runtime finds.
inline DynamicLibrary load_mock(const std::string& source, const std::string& name,
                                const std::vector<std::string>& options = {}) {
  const TemporaryDirectory directory;
  const std::string library = directory.path() / name;
  EXPECT_TRUE(succeeds_silently(
      concat({"cc", "-shared", "-fPIC", "-Wl,-soname," + name, "-isystem", cuda_toolkit().value() / "include",
              source_tree() / "tests" / source, "-o", library},
             options)));
  return DynamicLibrary(library);
}

}  // namespace tw
