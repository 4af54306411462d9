// The back end, against mock_runtime.c.
#include <cstring>

#include "codegen/portable_modules.h"
#include "codegen/tools.h"
#include "common/source_tree.h"
#include "runtime/gpu.h"
#include "runtime/gpu_driver.h"
#include "runtime/hip_compiler.h"
#include "runtime/host_arrays.h"

namespace tw {
namespace {

DynamicLibrary build_mock(const std::filesystem::path& library, const char* option) {
  create_directories(library.parent_path());
  EXPECT_TRUE(succeeds_silently(
      {"cc", "-shared", "-fPIC", option, source_tree() / "tests/hip/mock_runtime.c", "-o", library}));
  return DynamicLibrary(library);
}

class MockHip : public CompilingTest {
 protected:
  void SetUp() override {
    REQUIRE_TOOL(hip::find_clang(), "clang 17 or later");
    set_card("gfx942:sramecc+:xnack-", 64);
    take_log();
  }

  static const DynamicLibrary& mock() {
    static const DynamicLibrary library = [] {
      static const TemporaryDirectory rocm;
      const ScopedVariable chosen("ROCM_PATH", rocm.path().string());
      const DynamicLibrary built = build_mock(rocm.path() / "lib/libamdhip64.so.6", "-UMOCK_HIPRTC");
      EXPECT_EQ(hip_backend().unavailability(), std::nullopt);
      return built;
    }();
    return library;
  }
  static void set_card(const std::string& architecture, int wave) {
    std::memcpy(mock().get<char>("mock_architecture"), architecture.c_str(), architecture.size() + 1);
    *mock().get<int>("mock_wave") = wave;
  }
  static std::string take_log() {
    char* log = mock().get<char>("mock_log");
    std::string text = log;
    log[0] = '\0';
    return text;
  }

  alignas(16) std::array<float, 260> x_{0, 7};
  alignas(16) std::array<float, 260> y_{};
};

TEST_F(MockHip, TheDeviceGivesItsArchitectureAndLimits) {
  const Target target = resolve_target("hip");
  EXPECT_EQ(std::tuple(to_string(target), target.gpu.multiprocessors, target.gpu.warp_size),
            std::tuple("hip:gfx942", 80, 64));
  EXPECT_EQ(device_name(target), "Mock gfx000 0");
  EXPECT_EQ(resolve_target().backend, cuda_backend().unavailability() ? Backend::Hip : Backend::Cuda);
  const std::string survey = to_string(hip_backend().survey());
  EXPECT_TRUE(has_text(survey, "gfx942, 80 compute units, waves of 64"));
  EXPECT_TRUE(has_text(survey, "HIP 6.4; this back end has not yet been run on an AMD card"));
  EXPECT_TRUE(fails_with("cannot run hip:gfx90a here: the Mock gfx000 0 is a gfx942",
                         [] { require_runnable(resolve_target("hip:gfx90a")); }));
}

TEST_F(MockHip, ACardThatTheTablesLackKeepsItsOwnNameAndWaves) {
  set_card("gfx1100", 32);
  const Target target = resolve_target("hip");
  EXPECT_EQ(std::tuple(target.gpu.name, target.gpu.warp_size), std::tuple("gfx1100", 32));
  build_module(portable_pipeline(), target);
  EXPECT_EQ(take_log(), "load on 0\n");
}

TEST_F(MockHip, ACallCopiesItsArraysAndLaunchesEachKernel) {
  const Target target = resolve_target("hip");
  const Module module = portable_pipeline();
  on_host_arrays(build_module(module, target), module.signature, target)
      ->run({{260, 256, 2}, {1.5}, {x_.data(), y_.data()}}, nullptr);
  EXPECT_EQ(take_log(),
            "load on 0\nallocate 1040\nallocate 1040\nallocate 1152\n"
            "launch stage_kernel 2x64 x[1]=7 scale=1.5 n=260 t=0\nlaunch finish_kernel 2x64\n"
            "launch stage_kernel 2x64 x[1]=7 scale=1.5 n=260 t=1\nlaunch finish_kernel 2x64\n");
}

TEST_F(MockHip, StreamsGraphsAndEventsAreThoseOfEveryGpu) {
  const Target target = resolve_target("hip");
  const auto executable = build_module(portable_pipeline(), target);
  const DeviceScope backend(target);
  const DeviceScope second_card(1);
  const Stream stream;
  const Graph graph(stream.handle(), [&] {
    executable->run({{4, 256, 1}, {2.0}, {x_.data(), y_.data()}}, stream.handle());
  });
  Event start;
  Event end;
  start.record(stream.handle());
  graph.launch(stream.handle());
  end.record(stream.handle());
  EXPECT_EQ(end.seconds_since(start), 0.25);
  EXPECT_EQ(take_log(),
            "load on 0\nload on 1\nallocate 128\n"
            "record stage_kernel 1x64 x[1]=7 scale=2 n=4 t=0\nrecord finish_kernel 1x64\nreplay\n");
  EXPECT_TRUE(fails_with("cannot use GPU 2: hipErrorInvalidDevice", [] { DeviceScope(2); }));
  EXPECT_TRUE(fails_with("no room for 2147483648 more bytes", [] { DeviceBuffer(size_t{1} << 31); }));
}

TEST_F(MockHip, HipRtcCompilesIfTheRuntimeHasIt) {
  const DynamicLibrary runtime = build_mock(file("new/libamdhip64.so.7"), "-UMOCK_HIPRTC");
  EXPECT_TRUE(has_text(hip::describe_compiler(runtime), "clang++"));
  build_mock(file("new/libhiprtc.so.7"), "-DMOCK_HIPRTC");
  Module module = portable_pipeline();
  const Target target = parse_target("hip:gfx90a");
  EXPECT_TRUE(has_text(hip::compile_for(runtime, module, target), "--gpu-architecture=gfx90a\n// pipeline"));
  module.kernels.back().body.emplace_back(Store{"y", {integer(0)}, var("nowhere", Type::F32)});
  EXPECT_TRUE(fails_with("hipRTC could not build the kernel: HIPRTC_ERROR_COMPILATION\nundeclared",
                         [&] { hip::compile_for(runtime, module, target); }));
}

TEST(HipApi, OurDeclarationsMatchAmds) {
  REQUIRE_TOOL(std::filesystem::exists("/usr/include/hip/hiprtc.h"), "hip/hiprtc.h");
  const std::string root = source_tree();
  EXPECT_TRUE(succeeds_silently({"c++", "-std=c++20", "-fsyntax-only", "-I", root + "/src", "-I",
                                 root + "/tests", root + "/tests/hip/api_check.cc"}));
}

}  // namespace
}  // namespace tw
