// The CUDA runtime against mock_driver.c. It is a program of its own, since a process loads only one driver.
#include <thread>

#include "codegen/matrix_modules.h"
#include "common/trial.h"
#include "cuda_driver/mock_gpu.h"

namespace tw {
namespace {

TEST_F(MockGpu, IsLeftAloneByOtherTargets) {
  const auto exit_with_count = [this] {
    build_module(doubling(), resolve_target("cpu"));
    build_module(gpu_pipeline(), resolve_target("sim"));
    std::filesystem::remove_all(file(""));
    std::exit(*mock().get<int>("mock_initializations"));
  };
  // This style runs it in a fresh process, in which no other test has started the driver.
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(exit_with_count(), testing::ExitedWithCode(0), "");
}

TEST_F(MockGpu, IsTheDefaultWithItsOwnLimits) {
  const Target target = resolve_target();
  EXPECT_EQ(to_string(target), "cuda:sm_90a");
  EXPECT_TRUE(target.gpu.has_mma && target.gpu.has_wgmma && target.gpu.has_tma);
  EXPECT_EQ(target.gpu.multiprocessors, 114);
  EXPECT_EQ(target.gpu.shared_bytes_per_block, 200 << 10);
  EXPECT_EQ(target.gpu.shared_bytes_per_multiprocessor, 201 << 10);
  EXPECT_TRUE(has_text(to_string(survey_devices()), "cuda:sm_90a   default      Mock GPU 0"));
}

TEST_F(MockGpu, AnOlderMachineRunsAsTheDevicesOwnCode) {
  const Target target = resolve_target("cuda:sm_80");
  EXPECT_EQ(std::tuple(target.gpu.name, target.gpu.multiprocessors, target.gpu.shared_bytes_per_block),
            std::tuple("sm_80", 114, 163 << 10));
  EXPECT_TRUE(target.gpu.has_mma && !target.gpu.has_wgmma && !target.gpu.has_tma);
  build_module(warp_product(Type::BF16), target);
  EXPECT_EQ(take_log(), "load cubin; ");
}

TEST_F(MockGpu, ANewerMachineIsPlannedForButRefusedToRun) {
  set_capability(86);
  EXPECT_EQ(resolve_target("cuda:sm_90a").gpu.multiprocessors, 132);
  EXPECT_TRUE(fails_with("has compute capability 8.6. Use --target cuda:sm_86",
                         [] { build_pipeline("cuda:sm_90a"); }));
}

TEST_F(MockGpu, AnUnknownCardGetsTheNearestPortablePath) {
  set_capability(100);
  EXPECT_EQ(to_string(resolve_target()), "cuda:sm_89");
  EXPECT_EQ(resolve_target().gpu.f64_lanes, 64);
  const GpuMachine machine = resolve_target().gpu;
  EXPECT_TRUE(machine.has_mma && !machine.has_wgmma && !machine.has_tma);
  build_pipeline();
  set_capability(250);
  build_pipeline();
  EXPECT_EQ(take_log(), "load cubin; load ptx; ");
  set_capability(35);
  EXPECT_TRUE(fails_with("(sm_35) is too old", [] { build_pipeline(); }));
}

TEST_F(MockGpu, LibrariesNewerThanTheDriverArePassedOver) {
  *mock().get<int>("mock_version") = 12040;
  EXPECT_EQ(nvidia_library_candidates("sample"), std::vector<std::filesystem::path>{"libsample.so.12"});
}

TEST_F(MockGpu, HostLoopsBecomeLaunchesWithTheirArguments) {
  const auto executable = build_pipeline();
  executable->run(call(1000, 2), nullptr);
  EXPECT_EQ(take_log(),
            "load cubin; allocate 4096; stage<4,64,65536>(0x100 0x200 1.5 1000 2 4096 0); finish_kernel; "
            "stage<4,64,65536>(0x100 0x200 1.5 1000 2 4096 1); finish_kernel; ");
  executable->run(call(0, 2), nullptr);
  EXPECT_EQ(take_log(), "");
  EXPECT_TRUE(fails_with("aligned to 16 bytes", [&] { executable->run(call(4, 1, 0x204), nullptr); }));
}

TEST_F(MockGpu, EachDegreeOfAlignmentGetsOneBuild) {
  const Program program = apply_schedule(kernel_from("domain {[i]: 0<=i<n}\narg x, y: bf16\ny[i] = x[i]"),
                                         schedule_from("parallel i; vectorize i 8"));
  const auto executable = build(program, resolve_target());
  const auto builds_for = [&](uintptr_t y) {
    take_log();
    executable->run({.sizes = {64}, .arrays = {reinterpret_cast<void*>(0x100), reinterpret_cast<void*>(y)}},
                    nullptr);
    return take_log().starts_with("load");
  };
  EXPECT_FALSE(builds_for(0x210));
  EXPECT_TRUE(builds_for(0x204));
  EXPECT_FALSE(builds_for(0x208));
  EXPECT_TRUE(builds_for(0x202));
  EXPECT_FALSE(builds_for(0x206));
}

TEST_F(MockGpu, TheHostMayTestAScalar) {
  Module module = gpu_pipeline();
  const Expr scale = var("scale", Type::F32);
  module.host = {If{less(scale, real(2, Type::F32)), {Launch{"finish", cast(Type::Index, scale)}}},
                 Launch{"finish", var("n") * var("n")}};
  EXPECT_TRUE(fails_with("needs 4294967296 blocks",
                         [&] { build_module(module, resolve_target())->run(call(1 << 16, 0), nullptr); }));
  EXPECT_TRUE(has_text(take_log(), "finish_kernel"));
}

TEST_F(MockGpu, EachStreamKeepsScratchMemoryThatOnlyGrows) {
  const auto executable = build_pipeline();
  const Stream other;
  EXPECT_EQ(memory_events(*executable, 64, nullptr), "allocate 256; ");
  EXPECT_EQ(memory_events(*executable, 32, nullptr), "");
  EXPECT_EQ(memory_events(*executable, 32, other.handle()), "allocate 128; ");
  EXPECT_EQ(memory_events(*executable, 128, nullptr), "wait; free 256; allocate 512; ");
  EXPECT_TRUE(
      fails_with("no room for 8388608 more bytes", [&] { memory_events(*executable, 1 << 21, nullptr); }));
  EXPECT_EQ(memory_events(*executable, 32, nullptr), "allocate 128; ");
}

TEST_F(MockGpu, AGraphKeepsTheScratchMemoryThatItRecorded) {
  auto executable = build_pipeline();
  const Stream stream;
  const Graph graph(stream.handle(),
                    [&] { EXPECT_EQ(memory_events(*executable, 32, stream.handle()), "allocate 128; "); });
  EXPECT_EQ(memory_events(*executable, 64, stream.handle()), "allocate 256; ");
  graph.launch(stream.handle());
  executable.reset();
  EXPECT_EQ(take_log(), "replay; free 128; free 256; ");
}

TEST_F(MockGpu, AFailedRecordingLeavesTheStreamUsable) {
  const Stream stream;
  EXPECT_TRUE(fails_with("halfway", [&] { Graph(stream.handle(), [] { fail("halfway"); }); }));
  EXPECT_NO_THROW(synchronize(stream.handle()));
}

TEST_F(MockGpu, OtherThreadsAndDevicesGetTheRightContext) {
  const auto executable = build_pipeline();
  std::thread([&] { EXPECT_EQ(memory_events(*executable, 32, nullptr), "allocate 128; "); }).join();
  {
    const DeviceScope second(1);
    EXPECT_EQ(device_name(resolve_target()), "Mock GPU 1");
    executable->run(call(32, 1), nullptr);
    EXPECT_TRUE(has_text(take_log(), "load cubin; allocate 128; stage<"));
  }
  EXPECT_EQ(memory_events(*executable, 32, nullptr), "");
  EXPECT_TRUE(fails_with("cannot use GPU 5: error 101 (MOCK_ERROR)", [] { DeviceScope(5); }));
}

TEST_F(MockGpu, BuffersAndEventsWork) {
  EXPECT_NE(DeviceBuffer(0).data(), nullptr);
  const DeviceBuffer buffer(4);
  std::string text = "abcd";
  copy_to_device(buffer.data(), text.data(), 4);
  fill_device(buffer.data(), 'x', 2);
  copy_to_host(text.data(), buffer.data(), 4);
  EXPECT_EQ(text, "xxcd");
  Event start;
  Event end;
  start.record(nullptr);
  end.record(nullptr);
  EXPECT_EQ(end.seconds_since(start), 0.25);
}

}  // namespace
}  // namespace tw
