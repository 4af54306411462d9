#include "codegen/codegen.h"

#include <algorithm>

#include "codegen/c_printer.h"
#include "codegen/cuda_printer.h"
#include "ir/simplify.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {

SourceCode emit_source(const Module& module, const Target& target) {
  if (target.is_gpu) return codegen::CudaPrinter(module, target).print_file(/*with_launcher=*/true);
  return codegen::CPrinter(module, target).print_file(/*loadable=*/false);
}

std::string loadable_source(const Module& module, const Target& target) {
  if (target.is_gpu) return codegen::CudaPrinter(module, target).print_file(/*with_launcher=*/false).text;
  return codegen::CPrinter(module, target).print_file(/*loadable=*/true).text;
}

const Kernel& kernel_of(const Module& module, const Launch& launch) {
  const auto kernel = std::ranges::find(module.kernels, launch.kernel, &Kernel::name);
  ensure(kernel != module.kernels.end(), "a launch names a kernel of the module");
  return *kernel;
}

std::string kernel_symbol(const Module& module, const Kernel& kernel) {
  return codegen::Names(module).kernel(kernel.name);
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
  if (target.is_gpu) return {"-arch=" + target.gpu.name, "-std=c++17", "--fmad=false"};
  // None of these changes a result. The last two let square roots and comparisons become vector instructions.
  std::vector<std::string> options{"-O2", "-ffp-contract=off", "-ftree-vectorize", "-fno-math-errno",
                                   "-fno-trapping-math"};
  if (target.cpu.architecture == "riscv64") options.push_back("-march=" + join(target.cpu.features, "_"));
  return options;
}

}  // namespace tw
