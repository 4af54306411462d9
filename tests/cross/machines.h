// Tests that run on each CPU machine: on this processor if it can, or else under qemu-user.
#pragma once

#include "codegen/tools.h"
#include "runtime/devices.h"
#include "runtime/host.h"

namespace tw {

inline bool can_emulate(const Target& target) {
  try {
    require_runnable(target);
    return find_program(target.cpu.architecture + "-linux-gnu-gcc").has_value();
  } catch (const Error&) {
    return false;
  }
}

class OnMachine : public CompilingTest, public testing::WithParamInterface<std::string> {
 protected:
  void SetUp() override {
    target = resolve_target("cpu:" + GetParam(), 2);
    if (missing_features(target.cpu).empty()) return;
    if (target.cpu.instruction_set == InstructionSet::X86)
      GTEST_SKIP() << "this processor cannot run " << GetParam();
    REQUIRE_TOOL(can_emulate(target), "qemu-user with a cross compiler");
    // Lanes that an instruction need not keep are then spoilt, as hardware may do.
    if (target.cpu.instruction_set == InstructionSet::Rvv)
      target.runner += ",rvv_ta_all_1s=true,rvv_ma_all_1s=true";
  }

  Target target;
};

inline auto every_machine() {
  return testing::Values("portable", "avx2", "avx512", "neon", "rvv256");
}

inline std::string machine_name(const testing::TestParamInfo<std::string>& test) {
  return test.param;
}

}  // namespace tw
