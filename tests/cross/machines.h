// Tests that run on each CPU machine: on this processor if it can, or else under qemu-user.
#pragma once

#include "codegen/tools.h"
#include "runtime/devices.h"
#include "runtime/host.h"

namespace tw {

class OnMachine : public CompilingTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    target = resolve_target("cpu:" + GetParam(), 2);
    if (!missing_features(target.cpu).empty()) GTEST_SKIP() << "this processor cannot run " << GetParam();
  }

  Target target;
};

inline auto every_machine() {
  return testing::Values("portable", "avx2", "avx512");
}

inline std::string machine_name(const testing::TestParamInfo<std::string>& test) {
  return test.param;
}

}  // namespace tw
