// GpuPrinter: the host code of a standalone file.
#include <fmt/core.h>

#include "codegen/gpu_printer.h"
#include "support/algorithm.h"

namespace tw::codegen {

void GpuPrinter::enter_host() {
  index_variable_type_ = index_type_ = Type::I64;
}

Lines GpuPrinter::checked_call(const std::string& function, const std::vector<std::string>& arguments) const {
  const std::string success = syntax_.is_cpp ? fmt::format("{}Success", syntax_.runtime) : "CL_SUCCESS";
  return concat(parenthesized("tw_error = " + function, arguments, ";"),
                {{fmt::format("if (tw_error != {}) return tw_error;", success)}});
}

std::vector<std::string> GpuPrinter::launch_arguments(const Kernel& kernel) {
  const Signature& signature = module_.signature;
  std::vector<std::string> arguments;
  const PassedArguments passed = arguments_passed_to(module_, kernel);
  for (const size_t i : passed.arrays) arguments.push_back(names_[signature.arrays[i].name]);
  for (const size_t i : passed.scalars) arguments.push_back(names_[signature.scalars[i].name]);
  for (const size_t i : passed.sizes) arguments.push_back("(int)" + names_[signature.sizes[i].name]);
  if (needs_workspace(module_)) arguments.push_back("(char*)" + workspace_);
  for (const std::string& capture : kernel.captures) arguments.push_back("(int)" + print(var(capture)).text);
  return arguments;
}

Lines GpuPrinter::triple_chevron_launch(const Kernel& kernel, int64_t dynamic_shared_bytes,
                                        const std::vector<std::string>& arguments) const {
  const std::string configured =
      fmt::format("{}<<<(unsigned)tw_blocks, {}, {}, {}>>>", names_.kernel(kernel.name), kernel.threads,
                  dynamic_shared_bytes, stream_);
  return concat(parenthesized(configured, arguments, ";"),
                checked_call(fmt::format("{}GetLastError", syntax_.runtime), {}));
}

Lines GpuPrinter::print_launch(const Launch& launch) {
  const Lines body = launch_statements(kernel_of(module_, launch));
  const std::string blocks =
      fmt::format("{} tw_blocks = {};", type_name(Type::Index), print(launch.blocks).text);
  if (syntax_.is_cpp) return braced({line(fmt::format("if ({} tw_blocks > 0)", blocks))}, body);
  return braced({}, concat({line("const " + blocks)}, body));
}

std::string GpuPrinter::host_parameter(const std::string& type, const std::string& name, bool is_used) const {
  const std::string_view unused = syntax_.is_cpp ? "[[maybe_unused]] " : syntax_.unused_by_kernel;
  return fmt::format("{}{} {}", is_used ? "" : unused, type, name);
}

Lines GpuPrinter::launcher(const std::string& start,
                           const std::function<std::string(const ArrayArgument&)>& array_type,
                           const std::string& workspace_type,
                           const std::vector<std::pair<std::string, std::string>>& more, Lines opening) {
  const Signature& signature = module_.signature;
  std::vector<std::string> parameters;
  const auto add = [&](const std::string& type, const std::string& name) {
    parameters.push_back(host_parameter(type, name, !module_.kernels.empty()));
  };
  for (const ArrayArgument& array : signature.arrays) add(array_type(array), names_[array.name]);
  for (const ScalarArgument& scalar : signature.scalars)
    add(scalar_parameter_type(scalar.type), names_[scalar.name]);
  for (const Size& size : signature.sizes) {
    if (!size.fixed) add(type_name(Type::Index), names_[size.name]);
  }
  if (needs_workspace(module_)) add(workspace_type, workspace_);
  for (const auto& [type, name] : more) add(type, name);

  Lines body = concat(std::move(opening), print(module_.host));
  body.push_back({"return tw_error;"});
  return braced(parenthesized(start, parameters), body);
}

Lines GpuPrinter::alignment_checks() {
  Lines lines;
  const auto check = [&](const std::string& pointer, int64_t alignment) {
    lines.push_back(
        {fmt::format("if ((size_t){} % {} != 0) return {};", pointer, alignment, syntax_.misaligned_error)});
  };
  for (const ArrayArgument& array : module_.signature.arrays) {
    if (module_.argument_alignment > 1) check(names_[array.name], module_.argument_alignment);
  }
  if (needs_workspace(module_)) check(workspace_, kBufferAlignment);
  return lines;
}

Lines GpuPrinter::runtime_launcher() {
  const auto array_type = [&](const ArrayArgument& array) {
    return fmt::format("{}{}*", array.written ? "" : "const ", storage_name(array.type));
  };
  return launcher(
      fmt::format(R"(extern "C" {}Error_t {})", syntax_.runtime, names_.function()), array_type, "void*",
      {{fmt::format("{}Stream_t", syntax_.runtime), stream_}},
      concat(alignment_checks(), {{fmt::format("{0}Error_t tw_error = {0}Success;", syntax_.runtime)}}));
}

Lines GpuPrinter::workspace_function() {
  if (!needs_workspace(module_)) return {};
  uses_ = {};
  const Code bytes = converted("size_t", print(module_.workspace_bytes));
  std::vector<std::string> parameters;
  for (const Size& size : module_.signature.sizes) {
    if (!size.fixed)
      parameters.push_back(host_parameter(type_name(Type::Index), names_[size.name], uses_.has(size.name)));
  }
  if (parameters.empty() && !syntax_.is_cpp) parameters = {"void"};
  const std::string start =
      fmt::format("{}size_t {}_workspace_bytes", syntax_.is_cpp ? R"(extern "C" )" : "", names_.function());
  return braced(parenthesized(start, parameters), {{fmt::format("return {};", bytes.text)}});
}

std::string GpuPrinter::launcher_usage(const std::string& queue) const {
  std::string text = fmt::format("{}(...) enqueues the work in `{}`. The arrays are in device memory",
                                 names_.function(), queue);
  text += module_.argument_alignment > 1 ? fmt::format(", aligned to {} bytes.\n", module_.argument_alignment)
                                         : ".\n";
  if (needs_workspace(module_)) {
    text += fmt::format("`{}` is device memory of {}_workspace_bytes(...) bytes, aligned to {}.\n",
                        workspace_, names_.function(), kBufferAlignment);
  }
  return text;
}

}  // namespace tw::codegen
