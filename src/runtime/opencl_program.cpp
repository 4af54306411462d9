#include "runtime/opencl_program.h"

#include <sstream>

#include "codegen/codegen.h"
#include "runtime/cache.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::opencl {
namespace {

/// A compiler would only warn of the pragma, and then stumble over something else.
void require_extensions(const Device& device, const std::string& kernel, const std::string& source) {
  constexpr std::string_view kPragma = "#pragma OPENCL EXTENSION ";
  std::istringstream lines(source);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(kPragma)) continue;
    const std::string extension = line.substr(kPragma.size(), line.find(" :") - kPragma.size());
    if (device.extensions.contains(extension)) continue;
    fail("{} uses {}, which the {} lacks ({})", kernel, extension == "cl_khr_fp64" ? "f64" : "64-bit atomics",
         device.name, extension);
  }
}

int build(const Device& device, const Owned& program, const std::string& options) {
  return api().build(program.get(), 1, &device.handle, options.c_str(), nullptr, nullptr);
}

Owned from_source(const Device& device, Handle context, const std::string& source,
                  const std::string& options) {
  const char* text = source.c_str();
  Owned program(create("create an OpenCL program", api().program_of_source, context, 1U, &text, nullptr),
                api().release_program);
  const int result = build(device, program, options);
  if (result == 0) return program;
  std::string log = ask_for_bytes(
      [&](auto... answer) { return api().build_info(program.get(), device.handle, kBuildLog, answer...); },
      "read the OpenCL compiler's messages");
  std::erase(log, '\0');
  if (log.empty()) check(result, "build the kernel");
  fail("{} could not build the kernel:\n{}", device.platform_name, log);
}

/// Null if the device does not take it.
Owned from_binary(const Device& device, Handle context, const std::string& binary,
                  const std::string& options) {
  const auto* bytes = reinterpret_cast<const unsigned char*>(binary.data());
  const size_t size = binary.size();
  int result = 0;
  Owned program(api().program_of_binary(context, 1, &device.handle, &size, &bytes, nullptr, &result),
                api().release_program);
  if (result != 0 || build(device, program, options) != 0) program.reset();
  return program;
}

/// Empty if the platform gives none.
std::string binary_of(const Owned& program) {
  size_t size = 0;
  if (api().program_info(program.get(), kBinarySizes, sizeof size, &size, nullptr) != 0) return "";
  std::string binary(size, '\0');
  char* place = binary.data();
  const int result =
      api().program_info(program.get(), kBinaries, sizeof place, static_cast<void*>(&place), nullptr);
  return result == 0 ? binary : "";
}

}  // namespace

Owned build_program(const Device& device, Handle context, const Module& module, const Target& target) {
  const std::string source = loadable_source(module, target);
  require_extensions(device, module.signature.name, source);
  std::vector<std::string> words = compiler_options(target);
  if (!device.divides_exactly) std::erase(words, kExactDivision);
  const std::string options = join(words, " ");

  // PoCL has a cache of its own, and would compile each kernel once more to make a binary.
  if (device.platform_name == "Portable Computing Language")
    return from_source(device, context, source, options);
  Owned program(nullptr, api().release_program);
  const CacheEntry entry =
      cached({source, options, device.name, device.platform_name, device.version}, ".opencl", [&] {
        program = from_source(device, context, source, options);
        return binary_of(program);
      });
  if (!program) program = from_binary(device, context, entry.content, options);
  return program ? std::move(program) : from_source(device, context, source, options);
}

}  // namespace tw::opencl
