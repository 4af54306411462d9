// The fixture that puts mock_driver.c in the driver's place.
#pragma once

#include "codegen/modules.h"
#include "codegen/tools.h"
#include "common/mock_library.h"
#include "runtime/devices.h"
#include "runtime/gpu.h"

namespace tw {

class MockGpu : public CompilingTest {
 protected:
  void SetUp() override {
    REQUIRE_TOOL(cuda_toolkit(), "cuda.h");
    set_capability(90);
    *mock().get<int>("mock_version") = 13000;
    take_log();
  }

  static const DynamicLibrary& mock() {
    static const DynamicLibrary library =
        load_mock("cuda_driver/mock_driver.c", "libcuda.so.1",
                  {environment("MOCK_OLD_DRIVER") ? "-DMOCK_OLD_DRIVER" : "-UMOCK_OLD_DRIVER"});
    return library;
  }
  static void set_capability(int capability) { *mock().get<int>("mock_capability") = capability; }
  static std::string take_log() {
    char* log = mock().get<char>("mock_log");
    std::string text = log;
    log[0] = '\0';
    return text;
  }

  static std::unique_ptr<Executable> build_pipeline(const char* target = "cuda") {
    return build_module(gpu_pipeline(), resolve_target(target));
  }
  static Arguments call(int64_t n, int64_t steps, uintptr_t y = 0x200) {
    return {.sizes = {n, 256, steps},
            .scalars = {1.5},
            .arrays = {reinterpret_cast<void*>(0x100), reinterpret_cast<void*>(y)}};
  }
  /// With no steps, so that the log shows only what happens to memory.
  static std::string memory_events(Executable& executable, int64_t n, StreamHandle stream) {
    take_log();
    executable.run(call(n, 0), stream);
    return take_log();
  }
};

}  // namespace tw
