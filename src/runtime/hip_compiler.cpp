#include "runtime/hip_compiler.h"

#include "codegen/codegen.h"
#include "runtime/cache.h"
#include "runtime/hip_api.h"
#include "runtime/runtime_compilation.h"
#include "support/algorithm.h"
#include "support/files.h"
#include "support/process.h"

namespace tw::hip {
namespace {

namespace fs = std::filesystem;

constexpr int kOldestClang = 17;
constexpr int kNewestHipClang = 30;

fs::path required_clang() {
  if (const std::optional<fs::path> clang = find_clang()) return *clang;
  fail(
      "there is no compiler for HIP. Install ROCm's hipRTC, or clang {} or later with its lld (apt install "
      "clang-19 lld-19)",
      kOldestClang);
}

/// The messages, a zero byte, and the image.
std::string run_clang(std::vector<std::string> command, const std::string& source) {
  const TemporaryDirectory directory;
  const fs::path input = directory.path() / "kernel.hip";
  const fs::path output = directory.path() / "kernel.hsaco";
  write_file(input, source);
  append(command, {input.string(), "-o", output.string()});
  const ProcessResult result = run_process(command);
  if (result.status != 0) fail("{} could not build the kernel:\n{}", command.front(), result.output);
  return result.output + '\0' + read_file(output);
}

/// Old runtimes hold it themselves. Newer ones have it beside them, under the same version.
std::optional<DynamicLibrary> find_hiprtc(const DynamicLibrary& runtime) {
  const std::string name = runtime.path().filename().string();
  const fs::path beside = runtime.path().parent_path() / ("libhiprtc" + name.substr(name.find('.')));
  std::error_code ignored;
  const DynamicLibrary library = fs::exists(beside, ignored) ? DynamicLibrary(beside.string()) : runtime;
  return library.find<void()>("hiprtcCompileProgram") != nullptr ? std::optional(library) : std::nullopt;
}

}  // namespace

std::vector<fs::path> rocm_roots() {
  std::vector<fs::path> roots{"/opt/rocm"};
  if (const std::optional<std::string> chosen = environment("ROCM_PATH"))
    roots.insert(roots.begin(), *chosen);
  return roots;
}

std::optional<fs::path> find_clang() {
  for (const fs::path& root : rocm_roots()) {
    if (auto clang = find_program((root / "llvm/bin/clang++").string())) return clang;
  }
  for (int version = kNewestHipClang; version >= kOldestClang; --version) {
    if (auto clang = find_program(fmt::format("clang++-{}", version))) return clang;
  }
  const std::optional<fs::path> clang = find_program("clang++");
  const bool is_recent = clang && std::strtol(run_process({clang->string(), "-dumpversion"}).output.c_str(),
                                              nullptr, 10) >= kOldestClang;
  return is_recent ? clang : std::nullopt;
}

int64_t CodeObject::scratch_bytes() const {
  constexpr std::string_view kLabel = "ScratchSize [bytes/lane]: ";
  size_t at = messages.find(kLabel);
  if (at == std::string::npos) fail("cannot read clang's report: it has no \"{}\"", kLabel);
  int64_t most = 0;
  for (; at != std::string::npos; at = messages.find(kLabel, at + 1))
    most = std::max<int64_t>(most, std::strtoll(&messages[at + kLabel.size()], nullptr, 10));
  return most;
}

CodeObject compile_with_clang(const Module& module, const Target& target) {
  const fs::path clang = required_clang();
  const std::string source = loadable_source(module, target);
  const std::vector<std::string> command = concat(
      {clang.string(), "-x", "hip", "--cuda-device-only", "--no-gpu-bundle-output", "-nogpuinc", "-nogpulib",
       "-Wall", "-Wextra", "-Rpass-analysis=kernel-resource-usage", "-fno-caret-diagnostics"},
      compiler_options(target));
  const std::string entry = cached(concat(command, {source, tool_identity(clang)}), ".hip", [&] {
                              return run_clang(command, source);
                            }).content;
  const size_t divide = entry.find('\0');
  return {.image = entry.substr(divide + 1), .messages = entry.substr(0, divide)};
}

std::string compile_for(const DynamicLibrary& runtime, const Module& module, const Target& target) {
  const std::optional<DynamicLibrary> found = find_hiprtc(runtime);
  if (!found) return compile_with_clang(module, target).image;
  const DynamicLibrary& library = *found;
  CompilerFunctions functions;
  TW_HIPRTC_FUNCTIONS(TW_LOAD_FUNCTION)
  const std::string source = loadable_source(module, target);
  std::vector<std::string> options = compiler_options(target);
  options.front() = "--gpu-architecture=" + target.gpu.name;  // the spelling that every version takes
  const auto compile = [&] {
    return RuntimeCompilation(functions, "hipRTC", source, "kernel.hip", options)
        .fetch(functions.code_size, functions.code);
  };
  return cached(concat(options, {source, tool_identity(library.path())}), ".hiprtc", compile).content;
}

std::string describe_compiler(const DynamicLibrary& runtime) {
  const std::optional<DynamicLibrary> hiprtc = find_hiprtc(runtime);
  return hiprtc ? fmt::format("hipRTC ({})", hiprtc->path().string()) : required_clang().string();
}

}  // namespace tw::hip
