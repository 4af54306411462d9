// What tests need in order to compile: a cache of their own, and tools that may be missing.
#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "runtime/libraries.h"
#include "runtime/nvrtc.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"

/// Skips the test if the tool is missing, except in CI, where that is a failure.
#define REQUIRE_TOOL(is_present, name)                     \
  if (!(is_present)) {                                     \
    if (tw::environment("CI")) FAIL() << "CI needs " name; \
    GTEST_SKIP() << name " is missing";                    \
  }

namespace tw {

/// Sets an environment variable, or with no value removes it, while it lives.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value)
      : name_(name), old_(environment(name)) {
    set(value);
  }
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable() { set(old_); }

 private:
  void set(const std::optional<std::string>& value) {
    value ? ::setenv(name_, value->c_str(), 1) : ::unsetenv(name_);
  }

  const char* name_;
  std::optional<std::string> old_;
};

/// Gives each test a directory, and an empty cache inside it.
class CompilingTest : public testing::Test {
 protected:
  [[nodiscard]] std::string file(const std::string& name) const {
    return (directory_.path() / name).string();
  }
  std::string file(const std::string& name, std::string_view content) const {
    std::filesystem::create_directories(std::filesystem::path(file(name)).parent_path());
    write_file(file(name), content);
    return file(name);
  }

 private:
  TemporaryDirectory directory_;
  ScopedVariable cache_{"XDG_CACHE_HOME", file("cache")};
};

inline testing::AssertionResult succeeds_silently(const std::vector<std::string>& command) {
  const ProcessResult result = run_process(command);
  return testing::AssertionResult(result.status == 0 && result.output.empty())
         << command.front() << " exited with " << result.status << ":\n"
         << result.output.substr(0, 3000);
}

inline testing::AssertionResult has_text(const std::string& text, std::string_view part) {
  return testing::AssertionResult(text.find(part) != std::string::npos)
         << "looking for `" << part << "` in:\n"
         << text;
}

template <typename Action>
testing::AssertionResult fails_with(std::string_view reason, const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return has_text(error.what(), reason);
  }
  return testing::AssertionFailure() << "there was no error";
}

/// NVRTC warns of nothing, every private array stays in registers, and ptxas reports no slowdown.
inline testing::AssertionResult compiles_cleanly(const Module& module, const Target& target) {
  const CompileReport report = compile_cuda(module, target).report;
  bool is_clean = !report.spills() && report.slowdowns.empty() && !has_text(report.messages, "warning");
  for (const KernelReport& kernel : report.kernels) is_clean = is_clean && kernel.stack_bytes == 0;
  return testing::AssertionResult(is_clean) << report.messages;
}

/// The directory with bin/nvcc and include/cuda.h, of NVIDIA's wheels or of a toolkit.
inline std::optional<std::filesystem::path> cuda_toolkit() {
  std::vector<std::filesystem::path> roots{environment("CUDA_HOME").value_or("/usr/local/cuda")};
  for (const std::filesystem::path& packages : site_packages()) roots.push_back(packages / "nvidia/cu13");
  for (const std::filesystem::path& root : roots) {
    if (exists(root / "bin/nvcc") && exists(root / "include/cuda.h")) return root;
  }
  return std::nullopt;
}

/// Makes a shared library of an emitted file, with no warning and nothing but the CUDA runtime.
inline testing::AssertionResult builds_for_hopper(const std::string& source, const std::string& library) {
  const std::filesystem::path toolkit = cuda_toolkit().value();
  return succeeds_silently({toolkit / "bin/nvcc", "-gencode=arch=compute_90a,code=sm_90a", "-shared",
                            "-Xcompiler=-fPIC,-Wall,-Wextra", "-Xlinker=--no-undefined", "-L",
                            toolkit / "lib", source, "-o", library});
}

}  // namespace tw
