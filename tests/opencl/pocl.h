// The fixture for tests that run on OpenCL's first device, which in CI is PoCL.
#pragma once

#include "codegen/tools.h"
#include "runtime/devices.h"
#include "runtime/gpu_driver.h"
#include "runtime/host_arrays.h"

namespace tw {

/// Comes before the first use of OpenCL.
inline void prepare_pocl() {
  // PoCL chooses its directory once, so that must outlive each test's own cache.
  static const TemporaryDirectory directory;
  static const ScopedVariable chosen("POCL_CACHE_DIR", directory.path().string());
}

class OnOpenCl : public CompilingTest {
 protected:
  void SetUp() override {
    prepare_pocl();
    REQUIRE_TOOL(!opencl_backend().unavailability(), "an OpenCL device");
    target_ = resolve_target("opencl");
  }

  [[nodiscard]] std::unique_ptr<Executable> built(const Module& module) const {
    return on_host_arrays(build_module(module, target_), module.signature, target_);
  }

  Target target_;
};

}  // namespace tw
