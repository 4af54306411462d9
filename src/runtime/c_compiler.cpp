#include "runtime/c_compiler.h"

#include <sys/utsname.h>

#include <iterator>
#include <mutex>
#include <sstream>

#include "codegen/codegen.h"
#include "runtime/cache.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

namespace tw {
namespace {

/// A home directory may be shared by machines of different kinds.
std::string system_identity() {
  utsname system{};
  ::uname(&system);
  return fmt::format("{} {}", system.sysname, system.machine);
}

std::string compile(const std::vector<std::string>& command, const std::string& source) {
  const TemporaryDirectory directory;
  const std::filesystem::path input = directory.path() / "kernel.c";
  const std::filesystem::path output = directory.path() / "kernel.so";
  write_file(input, source);
  const ProcessResult result = run_process(concat(command, {input.string(), "-o", output.string(), "-lm"}));
  if (result.status != 0 || !std::filesystem::exists(output)) {
    fail("the C compiler could not build the kernel. `{}` exited with status {}. Set CC to use another.\n{}",
         join(command, " "), result.status, result.output);
  }
  return read_file(output);
}

DynamicLibrary load(const CacheEntry& library) {
  if (library.file) {
    try {
      return DynamicLibrary(library.file->string());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a private copy is tried below
      // The cache may be mounted noexec, or may have just been cleared.
    }
  }
  const TemporaryDirectory directory;
  write_file(directory.path() / "kernel.so", library.content);
  return DynamicLibrary((directory.path() / "kernel.so").string());
}

DynamicLibrary build_library(const std::string& source, const std::vector<std::string>& options) {
  const std::vector<std::string> compiler = c_compiler();
  const std::vector<std::string> command = concat(concat(compiler, options), {"-fPIC", "-shared"});
  std::vector<std::string> key = concat(command, {source, system_identity()});
  // Every program that it names counts, as in "ccache gcc".
  for (const std::string& word : compiler) {
    if (const auto program = find_program(word)) key.push_back(tool_identity(*program));
  }
  return load(cached(key, ".so", [&] { return compile(command, source); }));
}

}  // namespace

std::vector<std::string> c_compiler() {
  const std::string chosen = environment("CC").value_or("");
  if (find_program(chosen)) return {chosen};  // its path may hold spaces
  std::istringstream text(chosen);
  std::vector<std::string> words{std::istream_iterator<std::string>(text),
                                 std::istream_iterator<std::string>()};
  if (!words.empty()) {
    if (!find_program(words.front())) fail("CC is `{}`, but there is no program `{}`", chosen, words.front());
    return words;
  }
  for (const char* name : {"cc", "gcc", "clang"}) {
    if (find_program(name)) return {name};
  }
  fail("there is no C compiler on PATH. Install gcc or clang (`apt install gcc`), or set CC");
}

bool c_compiler_has_openmp() {
  try {
    build_library("int omp_get_max_threads(void);\nint probe(void) { return omp_get_max_threads(); }\n",
                  {"-fopenmp"});
    return true;
  } catch (const Error&) {
    return false;
  }
}

DynamicLibrary compile_and_load(const std::string& source, const Target& target, bool wants_openmp) {
  const std::vector<std::string> options = compiler_options(target);
  if (!wants_openmp) return build_library(source, options);
  try {
    return build_library(source, concat(options, {"-fopenmp"}));
  } catch (const Error&) {
    if (c_compiler_has_openmp()) throw;
  }
  const DynamicLibrary library = build_library(source, options);
  static std::once_flag warned;
  std::call_once(warned, [] {
    fmt::print(stderr,
               "warning: `{}` has no OpenMP, so kernels run on one thread. For clang, install libomp-dev.\n",
               join(c_compiler(), " "));
  });
  return library;
}

}  // namespace tw
