// The simulator and the compiler could share a mistake about the hardware. A record of a real card cannot.
#include <sstream>

#include "codegen/tools.h"
#include "common/on_device.h"
#include "common/source_tree.h"
#include "runtime/cuda_driver.h"
#include "sim/probes.h"
#include "support/hash.h"

namespace tw {
namespace {

using Runner = std::function<void(const Module&, const Arguments&)>;

/// The probe's name, a digest of its output, and some of the elements.
std::string record_line(Probe probe, const Runner& run) {
  verify(probe.module);
  run(probe.module, probe.data.arguments(probe.module.signature));
  const std::vector<std::byte>& bytes = probe.data.arrays.back();
  const Type type = probe.module.signature.arrays.back().type;
  std::string line = probe.name + " " + digest({{reinterpret_cast<const char*>(bytes.data()), bytes.size()}});
  for (int64_t i = 0; i < std::ssize(bytes) / bytes_of(type); i += probe.listed_every) {
    line += fmt::format(" {}", static_cast<float>(load_element(type, bytes.data(), i).real()));
  }
  return line;
}

std::vector<std::string> record(const Runner& run) {
  std::vector<std::string> lines;
  for (Probe& probe : all_probes()) {
    const std::string name = probe.name;
    EXPECT_NO_THROW(lines.push_back(record_line(std::move(probe), run))) << name;
  }
  return lines;
}

void expect_as_recorded(const std::vector<std::string>& lines) {
  const std::filesystem::path path = source_tree() / "tests/sim/recorded/h100.txt";
  ASSERT_TRUE(exists(path)) << path
                            << " is missing. Record it on an H100: set TILEWRIGHT_RECORD to that path "
                            << "and run sim_test --gtest_filter='GpuProbes.*'";
  std::vector<std::string> recorded;
  std::istringstream text(read_file(path));
  for (std::string line; std::getline(text, line);) {
    if (!line.starts_with('#')) recorded.push_back(line);
  }
  ASSERT_EQ(lines.size(), recorded.size()) << "the probes have changed since they were recorded";
  for (size_t i = 0; i < lines.size(); ++i) EXPECT_EQ(lines[i], recorded[i]);
}

TEST(Recorded, TheSimulatorGivesWhatAnH100Gave) {
  expect_as_recorded(record(simulate));
}

using ProbeSource = CompilingTest;

TEST_F(ProbeSource, CompilesForHopper) {
  REQUIRE_TOOL(open_nvidia_library("nvrtc"), "NVRTC");
  const Target hopper = parse_target("cuda:sm_90a");
  for (const Probe& probe : all_probes()) EXPECT_TRUE(compiles_cleanly(probe.module, hopper)) << probe.name;
}

using GpuProbes = CompilingTest;

TEST_F(GpuProbes, GiveWhatWasRecorded) {
  if (cuda::unavailability()) GTEST_SKIP() << *cuda::unavailability();
  if (cuda::current_device().capability != 90) GTEST_SKIP() << "this GPU is no Hopper";
  const Target target = resolve_target("cuda");
  const std::vector<std::string> lines = record([&](const Module& module, const Arguments& arguments) {
    run_on_device(*build_module(module, target), module.signature, arguments);
  });
  if (const auto path = environment("TILEWRIGHT_RECORD")) {
    ASSERT_FALSE(HasFailure()) << "nothing was recorded";
    write_file(*path,
               fmt::format("# The outputs of tests/sim/probes.h on an {}: name, digest, some elements.\n{}\n",
                           device_name(target), join(lines, "\n")));
  } else {
    expect_as_recorded(lines);
  }
}

}  // namespace
}  // namespace tw
