#include "runtime/nvrtc.h"

#include <algorithm>
#include <charconv>
#include <sstream>

#include "codegen/codegen.h"
#include "runtime/cache.h"
#include "runtime/cuda_driver.h"
#include "runtime/libraries.h"
#include "runtime/runtime_compilation.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw {
namespace {

struct Nvrtc {
  cuda::NvrtcFunctions functions;
  NvrtcInstallation installation;
  std::vector<int> capabilities;  // that it compiles for, in ascending order
};

Nvrtc load_nvrtc() {
  const std::optional<DynamicLibrary> found = open_nvidia_library("nvrtc");
  if (!found) {
    const int major = newest_cuda_major();
    fail(
        "NVRTC, the CUDA compiler library, is missing (libnvrtc.so.{}). Get it with `pip install {}`, or set "
        "CUDA_HOME to a CUDA toolkit",
        major, major == 12 ? "nvidia-cuda-nvrtc-cu12" : "'nvidia-cuda-nvrtc==13.*'");
  }
  const DynamicLibrary& library = *found;
  cuda::NvrtcFunctions functions;
  TW_NVRTC_FUNCTIONS(TW_LOAD_FUNCTION)
  Nvrtc nvrtc{.functions = functions, .installation = {.path = library.path()}};
  functions.version(&nvrtc.installation.major, &nvrtc.installation.minor);
  int count = 0;
  functions.architecture_count(&count);
  nvrtc.capabilities.resize(count);
  ensure(count > 0 && functions.architectures(nvrtc.capabilities.data()) == 0,
         "NVRTC lists its architectures");
  return nvrtc;
}

const Nvrtc& nvrtc() {
  static const Nvrtc loaded = load_nvrtc();
  return loaded;
}

/// The messages, a zero byte, and the image.
std::string compile(const std::string& source, const std::vector<std::string>& options, bool to_ptx) {
  const cuda::NvrtcFunctions& functions = nvrtc().functions;
  const RuntimeCompilation compilation(functions, "NVRTC", source, "kernel.cu", options);
  return compilation.messages() + '\0' +
         (to_ptx ? compilation.fetch(functions.ptx_size, functions.ptx)
                 : compilation.fetch(functions.cubin_size, functions.cubin));
}

/// `architecture` is "sm_90a" for machine code, or "compute_90" for PTX.
Cubin compile_module(const Module& module, Target target, const std::string& architecture) {
  const std::string source = loadable_source(module, target);
  const NvrtcInstallation& installation = nvrtc().installation;
  const bool to_ptx = architecture.starts_with("compute_");
  target.gpu.name = architecture;
  std::vector<std::string> options = compiler_options(target);
  if (module.is_simt) std::ranges::replace(options, std::string("--fmad=false"), std::string("--fmad=true"));
  if (!to_ptx) options.emplace_back("--ptxas-options=-v");
  // On a hit in NVRTC's own cache, ptxas would not run and so not report.
  if (installation.major >= 13) options.emplace_back("--no-cache");

  const std::string entry = cached(concat(options, {source, tool_identity(installation.path)}), ".cuda", [&] {
                              return compile(source, options, to_ptx);
                            }).content;
  const size_t divide = entry.find('\0');
  return {.image = entry.substr(divide + 1), .report = {.messages = entry.substr(0, divide)}};
}

/// The number just before the first `unit` in `text`, as in "72 registers".
int64_t number_before(std::string_view text, std::string_view unit) {
  const size_t end = text.find(unit);
  if (end == std::string_view::npos) fail("cannot read ptxas's report: it has no \"{}\"", unit);
  const std::string_view digits = text.substr(text.rfind(' ', end - 1) + 1);
  int64_t number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

KernelReport report_of(const Module& module, const Kernel& kernel, std::string_view messages) {
  const size_t start =
      messages.find(fmt::format("Function properties for {}\n", kernel_symbol(module, kernel)));
  messages.remove_prefix(std::min(start, messages.size()));
  return {.name = kernel.name,
          .registers = static_cast<int>(number_before(messages, " registers")),
          .spill_store_bytes = number_before(messages, " bytes spill stores"),
          .spill_load_bytes = number_before(messages, " bytes spill loads"),
          .stack_bytes = number_before(messages, " bytes stack frame"),
          .shared_bytes = kernel.shared_bytes};
}

std::vector<std::string> slowdowns_in(const std::string& messages) {
  std::vector<std::string> found;
  std::istringstream lines(messages);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("(C75") != std::string::npos) found.push_back(line);
  }
  return found;
}

}  // namespace

bool CompileReport::spills() const {
  return std::ranges::any_of(kernels, [](const KernelReport& kernel) {
    return kernel.spill_store_bytes > 0 || kernel.spill_load_bytes > 0;
  });
}

Cubin compile_cuda(const Module& module, const Target& target) {
  Cubin cubin = compile_module(module, target, target.gpu.name);
  for (const Kernel& kernel : module.kernels)
    cubin.report.kernels.push_back(report_of(module, kernel, cubin.report.messages));
  cubin.report.slowdowns = slowdowns_in(cubin.report.messages);
  return cubin;
}

std::string compile_cuda_source(const std::string& source, const Target& target) {
  const std::string entry = compile(source, {"-arch=" + target.gpu.name, "-std=c++17"}, false);
  return entry.substr(entry.find('\0') + 1);
}

std::string compile_for_device(const Module& module, const Target& target, int capability) {
  const std::vector<int>& known = nvrtc().capabilities;
  if (contains(known, capability)) {
    const bool is_specific = cuda::is_architecture_specific(target.gpu);
    return compile_module(module, target, is_specific ? target.gpu.name : fmt::format("sm_{}", capability))
        .image;
  }
  if (capability < known.front()) {
    fail("this GPU (sm_{}) is too old for NVRTC {}. Set CUDA_HOME to a CUDA 12 toolkit, or use --target cpu",
         capability, nvrtc().installation.major);
  }
  return compile_module(module, target,
                        fmt::format("compute_{}", *std::prev(std::ranges::lower_bound(known, capability))))
      .image;
}

NvrtcInstallation nvrtc_installation() {
  return nvrtc().installation;
}

}  // namespace tw
