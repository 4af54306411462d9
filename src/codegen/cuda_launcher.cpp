// CudaPrinter: the host code of a standalone file.
#include "codegen/cuda_printer.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::codegen {
namespace {

// CUDA C++ Programming Guide, "Shared Memory": a kernel must ask for more than this.
constexpr int64_t kSharedBytesWithoutAsking = 48 << 10;

constexpr const char* kReturnOnError = "if (tw_error != cudaSuccess) return tw_error;";

}  // namespace

Lines CudaPrinter::launch(const Launch& launch) {
  const auto kernel = std::ranges::find(module_.kernels, launch.kernel, &Kernel::name);
  ensure(kernel != module_.kernels.end(), "a launch names a kernel of the module");
  const Signature& signature = module_.signature;
  std::vector<std::string> arguments;
  for (const ArrayArgument& array : signature.arrays) arguments.push_back(names_[array.name]);
  for (const ScalarArgument& scalar : signature.scalars) arguments.push_back(names_[scalar.name]);
  for (const Size& size : signature.sizes) {
    if (!size.fixed) arguments.push_back("(int)" + names_[size.name]);
  }
  if (needs_workspace(module_)) arguments.push_back("(char*)" + workspace_);
  for (const std::string& capture : kernel->captures) arguments.push_back("(int)" + print(var(capture)).text);

  const std::string& name = names_.kernel(kernel->name);
  Lines body{{"if (tw_blocks > 0x7fffffff) return cudaErrorInvalidConfiguration;"}};
  if (kernel->shared_bytes > kSharedBytesWithoutAsking) {
    append(body, parenthesized("tw_error = cudaFuncSetAttribute",
                               {name, "cudaFuncAttributeMaxDynamicSharedMemorySize",
                                std::to_string(kernel->shared_bytes)},
                               ";"));
    body.push_back({kReturnOnError});
  }
  const std::string configured = fmt::format("{}<<<(unsigned)tw_blocks, {}, {}, {}>>>", name, kernel->threads,
                                             kernel->shared_bytes, stream_);
  append(body, parenthesized(configured, arguments, ";"));
  append(body, {{"tw_error = cudaGetLastError();"}, {kReturnOnError}});
  return braced(
      {line(fmt::format("if (const long long tw_blocks = {}; tw_blocks > 0)", print(launch.blocks).text))},
      body);
}

Lines CudaPrinter::alignment_checks() {
  Lines lines;
  const auto check = [&](const std::string& pointer, int64_t alignment) {
    lines.push_back(
        {fmt::format("if ((size_t){} % {} != 0) return cudaErrorMisalignedAddress;", pointer, alignment)});
  };
  for (const ArrayArgument& array : module_.signature.arrays) {
    if (module_.argument_alignment > 1) check(names_[array.name], module_.argument_alignment);
  }
  if (needs_workspace(module_)) check(workspace_, kBufferAlignment);
  return lines;
}

Lines CudaPrinter::launcher() {
  const Signature& signature = module_.signature;
  std::vector<std::string> parameters;
  for (const ArrayArgument& array : signature.arrays) {
    parameters.push_back(
        fmt::format("{}{}* {}", array.written ? "" : "const ", storage_name(array.type), names_[array.name]));
  }
  for (const ScalarArgument& scalar : signature.scalars)
    parameters.push_back(type_name(scalar.type) + " " + names_[scalar.name]);
  for (const Size& size : signature.sizes) {
    if (!size.fixed) parameters.push_back("long long " + names_[size.name]);
  }
  if (needs_workspace(module_)) parameters.push_back("void* " + workspace_);
  parameters.push_back("cudaStream_t " + stream_);
  if (module_.kernels.empty()) {
    for (std::string& parameter : parameters) parameter.insert(0, "[[maybe_unused]] ");
  }

  Lines body = alignment_checks();
  body.push_back({"cudaError_t tw_error = cudaSuccess;"});
  append(body, print(module_.host));
  body.push_back({"return tw_error;"});
  return braced(parenthesized(R"(extern "C" cudaError_t )" + names_.function(), parameters), body);
}

Lines CudaPrinter::workspace_function() {
  uses_ = {};
  const Code bytes = converted("size_t", print(module_.workspace_bytes));
  std::vector<std::string> parameters;
  for (const Size& size : module_.signature.sizes) {
    if (!size.fixed)
      parameters.push_back((uses_.has(size.name) ? "long long " : "[[maybe_unused]] long long ") +
                           names_[size.name]);
  }
  return braced(
      parenthesized(fmt::format(R"(extern "C" size_t {}_workspace_bytes)", names_.function()), parameters),
      {{fmt::format("return {};", bytes.text)}});
}

std::string CudaPrinter::usage() const {
  std::string text = fmt::format("{}(...) enqueues the work in `{}`. The arrays are in device memory",
                                 names_.function(), stream_);
  text += module_.argument_alignment > 1 ? fmt::format(", aligned to {} bytes.\n", module_.argument_alignment)
                                         : ".\n";
  if (needs_workspace(module_)) {
    text += fmt::format("`{}` is device memory of {}_workspace_bytes(...) bytes, aligned to {}.\n",
                        workspace_, names_.function(), kBufferAlignment);
  }
  return text + fmt::format("\nCompile with: nvcc {} -c {}.cu", join(compiler_options(target_), " "),
                            module_.signature.name);
}

}  // namespace tw::codegen
