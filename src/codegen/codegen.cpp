#include "codegen/codegen.h"

#include <algorithm>
#include <array>

#include "codegen/c_printer.h"
#include "codegen/cuda_printer.h"
#include "codegen/hip_printer.h"
#include "codegen/opencl_printer.h"
#include "codegen/simt_printer.h"
#include "ir/simplify.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

SourceCode gpu_source(const Module& module, const Target& target, bool with_launcher) {
  if (module.is_simt) {
    ensure(target.gpu.dialect == Dialect::Cuda, "a simt kernel is printed only as CUDA");
    return codegen::SimtPrinter(module, target).print_file(/*with_launcher=*/false);
  }
  switch (target.gpu.dialect) {
    case Dialect::Cuda: return codegen::CudaPrinter(module, target).print_file(with_launcher);
    case Dialect::Hip: return codegen::HipPrinter(module, target).print_file(with_launcher);
    case Dialect::OpenCl: return codegen::OpenClPrinter(module, target).print_file(with_launcher);
  }
  bug("a GPU has an unknown dialect");
}

std::vector<std::string> gpu_options(const GpuMachine& machine) {
  switch (machine.dialect) {
    case Dialect::Cuda: return {"-arch=" + machine.name, "-std=c++17", "--fmad=false"};
    // The instructions for atomic sums of floats are "unsafe" only on memory that the host shares.
    case Dialect::Hip: return {"--offload-arch=" + machine.name, "-std=c++17", "-O3", "-munsafe-fp-atomics"};
    case Dialect::OpenCl: return {"-cl-std=CL1.2", std::string(kExactDivision)};
  }
  bug("a GPU has an unknown dialect");
}

}  // namespace

SourceCode emit_source(const Module& module, const Target& target) {
  if (target.is_gpu) return gpu_source(module, target, /*with_launcher=*/true);
  return codegen::CPrinter(module, target).print_file(/*loadable=*/false);
}

std::string loadable_source(const Module& module, const Target& target) {
  if (target.is_gpu) return gpu_source(module, target, /*with_launcher=*/false).text;
  return codegen::CPrinter(module, target).print_file(/*loadable=*/true).text;
}

const Kernel& kernel_of(const Module& module, const Launch& launch) {
  const auto kernel = std::ranges::find(module.kernels, launch.kernel, &Kernel::name);
  ensure(kernel != module.kernels.end(), "a launch names a kernel of the module");
  return *kernel;
}

std::string kernel_symbol(const Module& module, const Kernel& kernel, Dialect dialect) {
  return codegen::Names(module, dialect).kernel(kernel.name);
}

int64_t most_blocks(const Kernel& kernel, Dialect dialect) {
  constexpr int64_t kLargestInt = std::numeric_limits<int32_t>::max();
  // AMD's GPUs count a grid's threads in 32 bits.
  return dialect == Dialect::Hip ? std::min(kLargestInt, (2 * kLargestInt + 1) / kernel.threads)
                                 : kLargestInt;
}

Language language_of(const Target& target) {
  // In the order of Dialect.
  constexpr std::array<Language, 3> kGpuLanguages{{{"cuda", ".cu"}, {"hip", ".hip"}, {"opencl", ".cl"}}};
  return target.is_gpu ? kGpuLanguages.at(static_cast<size_t>(target.gpu.dialect)) : Language{"c", ".c"};
}

bool needs_workspace(const Module& module) {
  return std::ranges::any_of(module.buffers, [](const auto& entry) {
    return entry.second.space == Space::Workspace || entry.second.space == Space::Worker;
  });
}

std::vector<Expr> byte_strides(const Module& module, const TensorMap& map) {
  const Buffer& buffer = module.buffers.at(map.buffer);
  std::vector<Expr> strides;
  for (const TensorMap::Dimension& dimension : map.dimensions) {
    Expr stride = integer(bytes_of(buffer.type));
    for (size_t axis = dimension.axis + 1; axis < buffer.shape.size(); ++axis)
      stride = stride * buffer.shape[axis];
    strides.push_back(simplify(stride));
  }
  return strides;
}

std::vector<std::string> compiler_options(const Target& target) {
  if (target.is_gpu) return gpu_options(target.gpu);
  // None of these changes a result. The last two let square roots and comparisons become vector instructions.
  std::vector<std::string> options{"-O2", "-ffp-contract=off", "-ftree-vectorize", "-fno-math-errno",
                                   "-fno-trapping-math"};
  if (target.cpu.architecture == "riscv64") options.push_back("-march=" + join(target.cpu.features, "_"));
  return options;
}

}  // namespace tw
