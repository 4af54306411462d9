#include "runtime/devices.h"

#include "codegen/tools.h"
#include "common/source_tree.h"
#include "runtime/host.h"
#include "support/algorithm.h"

namespace tw {
namespace {

using Devices = CompilingTest;

TEST_F(Devices, ThreadsComeFromTheRequestThenOpenMpThenTheCores) {
  for (const auto& [setting, expected] :
       std::map<std::string, int>{{"7", 7}, {" 5,2", 5}, {"0", usable_cores()}, {"many", usable_cores()}}) {
    const ScopedVariable variable("OMP_NUM_THREADS", setting);
    EXPECT_EQ(resolve_target("cpu").threads, expected) << setting;
    EXPECT_EQ(resolve_target("cpu", 3).threads, 3);
  }
  EXPECT_TRUE(fails_with("between 1 and 4096, not 0", [] { resolve_target("cpu", 0); }));
}

TEST_F(Devices, TheTightestQuotaOnThePathCounts) {
  file("v2/cpu.max", "max 100000\n");
  file("v2/jobs/cpu.max", "250000 100000\n");
  file("v2/jobs/mine/cpu.max", "800000 100000\n");
  EXPECT_EQ(cgroup_quota("0::/jobs/mine\n", file("v2")), 3);
  EXPECT_EQ(cgroup_quota("0::/\n", file("v2")), std::nullopt);
  file("v1/cpu/cpu.cfs_quota_us", "50000\n");
  file("v1/cpu/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(cgroup_quota("5:cpuset:/\n3:cpu,cpuacct:/seen/from/the/host\n", file("v1")), 1);
  EXPECT_EQ(cgroup_quota("5:cpuset:/\n", file("v1")), std::nullopt);
}

TEST_F(Devices, AnyMachineResolvesButOnlyAPresentOneRuns) {
  for (const char* text : {"cpu:avx512", "cuda:sm_80", "sim:avx2", "sim:sm_90a", "hip:gfx90a", "sim:gfx942",
                           "sim:opencl", "interp"})
    EXPECT_EQ(to_string(resolve_target(text)), text);
  Target target = resolve_target("cpu");
  require_runnable(target);
  target.cpu.features.emplace_back("avx1024");
  EXPECT_TRUE(
      fails_with("this processor lacks avx1024. Use --target cpu:", [&] { require_runnable(target); }));
}

TEST_F(Devices, TheSurveyNamesTheDefaultAndARemedyForWhatIsMissing) {
  const ScopedVariable compiler("CC", "absent-cc");
  const std::vector<DeviceReport> reports = survey_devices();
  EXPECT_EQ(std::ranges::find(reports, true, &DeviceReport::is_default)->target, to_string(resolve_target()));
  EXPECT_FALSE(reports.front().available);
  EXPECT_TRUE(has_text(to_string(reports), "there is no program `absent-cc`"));
}

TEST_F(Devices, NvidiaLibrariesAreFoundInToolkitsAndWheels) {
  const ScopedVariable toolkit("CUDA_HOME", file("toolkit"));
  const ScopedVariable venv("VIRTUAL_ENV", file("venv"));
  const ScopedVariable conda("CONDA_PREFIX", file("conda"));
  const ScopedVariable path("PATH", file("python/bin"));
  std::filesystem::permissions(file("python/bin/python3", ""), std::filesystem::perms::owner_all);
  const std::vector<std::filesystem::path> expected{
      file("toolkit/lib64/libsample.so.12", ""), "libsample.so.12",
      file("conda/targets/x86_64-linux/lib/libsample.so.12", ""),
      file("venv/lib/python3.12/site-packages/nvidia/cu13/lib/libsample.so.12", ""),
      file("python/lib/python3.9/site-packages/nvidia/cuda_sample/lib/libsample.so.12", "")};
  std::vector<std::filesystem::path> found = nvidia_library_candidates("sample");
  std::erase(found, "libsample.so.13");
  EXPECT_EQ(found, expected);
  EXPECT_FALSE(open_nvidia_library("sample"));
}

TEST_F(Devices, OurCudaDeclarationsMatchNvidias) {
  REQUIRE_TOOL(cuda_toolkit(), "cuda.h");
  const std::string root = source_tree();
  EXPECT_TRUE(succeeds_silently({"c++", "-std=c++20", "-fsyntax-only", "-I", root + "/src", "-I",
                                 root + "/tests", "-isystem", (*cuda_toolkit() / "include").string(),
                                 root + "/tests/runtime/cuda_api_check.cc"}));
}

}  // namespace
}  // namespace tw
