// Modules written by hand, and the back end's memory, streams and errors.
#include "codegen/codegen.h"
#include "codegen/portable_modules.h"
#include "common/source_tree.h"
#include "common/trial.h"
#include "opencl/pocl.h"
#include "runtime/gpu.h"
#include "runtime/opencl_program.h"

namespace tw {
namespace {

class OpenCl : public OnOpenCl {
 protected:
  void expect_as_simulated(const Module& module, Data data) const {
    Data expected = data;
    simulate(module, expected.arguments(module.signature));
    built(module)->run(data.arguments(module.signature), nullptr);
    for (size_t i = 0; i < data.arrays.size(); ++i)
      EXPECT_TRUE(data.arrays[i] == expected.arrays[i]) << module.signature.arrays[i].name;
  }
};

TEST_F(OpenCl, VectorsAndStreamingStoresMoveEveryType) {
  for (const Module& module : {gpu_vector_moves(), gpu_streaming()})
    expect_as_simulated(module, make_data(module.signature, {}));
}

TEST_F(OpenCl, AtomicsAgreeWithTheSimulator) {
  const Module module = gpu_atomics();
  expect_as_simulated(module, make_data(module.signature, {}));
}

TEST_F(OpenCl, AnAtomicMinimumOrMaximumIgnoresNaNOnEitherSide) {
  Module module = empty_module("extremes");
  add_array(module, "x", Type::F32, {integer(4)}, false);
  add_array(module, "y", Type::F32, {integer(2)}, true);
  const Expr x = f32_at("x", {thread_index()});
  module.kernels = {
      {.name = "fold",
       .threads = 4,
       .body = {Store{.buffer = "y", .subscripts = {integer(0)}, .value = x, .atomic = Op::Min},
                Store{.buffer = "y", .subscripts = {integer(1)}, .value = x, .atomic = Op::Max}}}};
  module.host = {Launch{"fold", integer(2)}};
  Floats values{NAN, -2, 5, NAN};
  Floats extremes{NAN, NAN};
  built(module)->run({.arrays = {values.data(), extremes.data()}}, nullptr);
  EXPECT_EQ(extremes, (Floats{-2, 5}));
}

TEST_F(OpenCl, ARecordingKeepsEachLaunchsArgumentsAndCanBeTimed) {
  const DeviceScope device(target_);
  const auto executable = build_module(portable_pipeline(), target_);
  constexpr size_t kRow = 1024;
  Floats rows = counting(3 * kRow);
  const DeviceBuffer buffer(rows.size() * sizeof(float));
  auto* const first = static_cast<float*>(buffer.data());
  copy_to_device(first, rows.data(), buffer.bytes());
  const Stream stream;
  const Graph graph(stream.handle(), [&] {
    executable->run({{4, 256, 3}, {10.0}, {first, first + kRow}}, stream.handle());
    executable->run({{kRow, 256, 1}, {-1.0}, {first + kRow, first + 2 * kRow}}, stream.handle());
  });
  copy_to_host(rows.data(), first, buffer.bytes(), stream.handle());
  EXPECT_EQ(rows, counting(3 * kRow));

  Event start;
  Event end;
  start.record(stream.handle());
  graph.launch(stream.handle());
  end.record(stream.handle());
  EXPECT_GT(end.seconds_since(start), 0);
  fill_device(first + 2 * kRow + 1, 0, sizeof(float), stream.handle());
  copy_to_host(rows.data(), first + 2 * kRow, 5 * sizeof(float), stream.handle());
  rows.resize(5);
  EXPECT_EQ(rows, (Floats{-2, 0, -22, -32, -1028}));

  EXPECT_TRUE(fails_with("an array starts 16 bytes into its OpenCL buffer", [&] {
    executable->run({{4, 256, 1}, {1.0}, {first + 4, first + kRow}}, nullptr);
  }));
  EXPECT_TRUE(
      fails_with("not in the memory of an OpenCL device", [&] { copy_to_host(rows.data(), &start, 4); }));
  EXPECT_TRUE(fails_with("takes buffers of up to", [] { DeviceBuffer(size_t{1} << 60); }));
}

TEST_F(OpenCl, ASecondBuildComesFromTheCacheOfBinaries) {
  opencl::Device device = opencl::devices().front();
  device.platform_name = "any but PoCL";
  const auto source_of_build = [&] {
    auto* const context = const_cast<void*>(opencl_backend().context());
    const opencl::Owned program = opencl::build_program(device, context, portable_pipeline(), target_);
    const opencl::Owned kernel(
        opencl::create("find the kernel", opencl::api().create_kernel, program.get(), "stage_kernel"),
        opencl::api().release_kernel);
    constexpr unsigned kProgramSource = 0x1164;
    return opencl::ask_for_bytes(
        [&](auto... answer) { return opencl::api().program_info(program.get(), kProgramSource, answer...); },
        "ask");
  };
  EXPECT_TRUE(has_text(source_of_build(), "__kernel"));
  EXPECT_FALSE(has_text(source_of_build(), "__kernel"));
}

TEST_F(OpenCl, WhatADeviceLacksIsNamed) {
  EXPECT_TRUE(
      fails_with("there is no OpenCL device 99: the last is opencl:", [] { resolve_target("opencl:99"); }));
  EXPECT_TRUE(fails_with("give its number", [] { resolve_target("opencl:pocl"); }));
  opencl::Device device = opencl::devices().front();
  device.extensions.erase("cl_khr_int64_extended_atomics");
  EXPECT_TRUE(fails_with("atomics uses 64-bit atomics, which the " + device.name + " lacks",
                         [&] { opencl::build_program(device, nullptr, gpu_atomics(), target_); }));
  device.extensions.clear();
  EXPECT_TRUE(
      fails_with("uses f64", [&] { opencl::build_program(device, nullptr, gpu_streaming(), target_); }));
}

TEST_F(OpenCl, TheCompilersMessagesReachTheUser) {
  Module module = portable_pipeline();
  module.kernels.back().body.emplace_back(Store{"y", {integer(0)}, var("nowhere", Type::F32)});
  EXPECT_TRUE(fails_with("nowhere", [&] { return built(module); }));
}

constexpr const char* kProgramAroundTheLauncher = R"(#include <stdio.h>
#include "dot.cl"
int main(int count, char** arguments) {
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, (const char**)&arguments[count - 1], NULL, NULL);
  if (clBuildProgram(program, 1, &device, "-Werror", NULL, NULL) != CL_SUCCESS) return 1;
  float values[4] = {0, 1, 2, 3};
  cl_mem x = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
  cl_mem y = clCreateBuffer(context, 0, sizeof values, NULL, NULL);
  cl_mem workspace = clCreateBuffer(context, 0, dot__workspace_bytes(4, 3), NULL, NULL);
  if (dot_(x, y, 10, ONES 4, 3, workspace, program, queue) != CL_SUCCESS) return 2;
  clEnqueueReadBuffer(queue, y, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
  printf("%g %g %g %g", values[0], values[1], values[2], values[3]);
})";

TEST_F(OpenCl, TheStandaloneFileIsBothTheKernelsAndTheirLauncher) {
  REQUIRE_TOOL(find_program("clang") && std::filesystem::exists("/usr/include/CL/cl.h"), "clang and CL/cl.h");
  const Module module = pipeline_with_awkward_names();
  const std::string source = emit_source(module, target_).text;
  ASSERT_TRUE(succeeds_silently(
      {"clang", "-cl-std=CL1.2", "-Wall", "-Wextra", "-fsyntax-only", file("dot.cl", source)}));
  const size_t more = module.signature.scalars.size() - 1;
  ASSERT_TRUE(succeeds_silently({"cc", "-std=c99", "-Wall", "-Wextra", "-Wpedantic",
                                 "-DONES=" + join(std::vector<std::string>(more, "1,"), ""),
                                 file("main.c", kProgramAroundTheLauncher), "-l:libOpenCL.so.1", "-o",
                                 file("main")}));
  EXPECT_EQ(run_process({file("main"), source}).output, fmt::format("{} 12 22 32", 2 + more));
}

TEST_F(OpenCl, OurDeclarationsMatchKhronoss) {
  REQUIRE_TOOL(std::filesystem::exists("/usr/include/CL/cl.h"), "CL/cl.h");
  const std::string root = source_tree();
  EXPECT_TRUE(succeeds_silently({"c++", "-std=c++20", "-fsyntax-only", "-Wno-ignored-attributes", "-I",
                                 root + "/src", "-I", root + "/tests", root + "/tests/opencl/api_check.cc"}));
}

}  // namespace
}  // namespace tw
