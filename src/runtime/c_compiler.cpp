#include "runtime/c_compiler.h"

#include <iterator>
#include <mutex>
#include <sstream>

#include "codegen/codegen.h"
#include "runtime/cache.h"
#include "runtime/host.h"
#include "runtime/runner_program.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/files.h"
#include "support/process.h"
#include "support/text.h"

namespace tw {
namespace {

using Words = std::vector<std::string>;

constexpr int kOldestClangForRvv = 18;
constexpr int kNewestClang = 40;

/// The command in an environment variable, if that is set.
std::optional<Words> chosen_compiler(const std::string& variable) {
  const std::string chosen = environment(variable.c_str()).value_or("");
  if (find_program(chosen)) return Words{chosen};  // its path may hold spaces
  std::istringstream text(chosen);
  Words words{std::istream_iterator<std::string>(text), std::istream_iterator<std::string>()};
  if (words.empty()) return std::nullopt;
  if (!find_program(words.front()))
    fail("{} is `{}`, but there is no program `{}`", variable, chosen, words.front());
  return words;
}

bool uses_system_compiler(const CpuMachine& machine) {
  return !is_foreign(machine) && machine.instruction_set != InstructionSet::Rvv;
}

std::string variable_for(const CpuMachine& machine) {
  return "CC_" + machine.architecture;
}

std::string how_to_get_compiler(const CpuMachine& machine) {
  if (uses_system_compiler(machine)) return "Set CC to use another.";
  std::string packages = machine.instruction_set == InstructionSet::Rvv ? "clang-19 lld-19" : "";
  if (is_foreign(machine)) {
    const bool is_x86 = machine.instruction_set == InstructionSet::X86;
    packages += fmt::format("{}g++-{}-linux-gnu", packages.empty() ? "" : " ",
                            is_x86 ? "x86-64" : machine.architecture);
  }
  return fmt::format("Try `apt install {}`, or set {} to a compiler for it.", packages,
                     variable_for(machine));
}

/// The plain `clang` comes last, since it is often older. It takes the C library of the cross GCC.
std::optional<Words> cross_clang(const std::string& triple) {
  for (int version = kNewestClang; version >= kOldestClangForRvv - 1; --version) {
    const std::string suffix = version < kOldestClangForRvv ? "" : fmt::format("-{}", version);
    if (!find_program("clang" + suffix)) continue;
    Words command{"clang" + suffix, "--target=" + triple};
    if (find_program("ld.lld" + suffix)) command.emplace_back("-fuse-ld=lld");
    return command;
  }
  return std::nullopt;
}

struct Compilation {
  CpuMachine machine;
  Words sources;
  Words options;  // they follow the sources, so libraries may be among them
};

std::string compile(const Words& compiler, const Compilation& compilation) {
  const TemporaryDirectory directory;
  const std::filesystem::path output = directory.path() / "kernel";
  Words command = compiler;
  for (size_t i = 0; i < compilation.sources.size(); ++i) {
    command.push_back(directory.path() / (i == 0 ? "kernel.c" : fmt::format("support{}.c", i)));
    write_file(command.back(), compilation.sources[i]);
  }
  const ProcessResult result =
      run_process(concat(concat(command, compilation.options), {"-o", output, "-lm"}));
  if (result.status != 0 || !std::filesystem::exists(output)) {
    fail("the C compiler could not build the kernel. `{}` exited with status {}. {}\n{}",
         join(concat(compiler, compilation.options), " "), result.status,
         how_to_get_compiler(compilation.machine), result.output);
  }
  return read_file(output);
}

CacheEntry compile_or_find(const Compilation& compilation, std::string_view extension) {
  const Words compiler = c_compiler_for(compilation.machine);
  // A home directory may be shared by machines of different kinds.
  Words key =
      concat(concat(compiler, compilation.options), concat(compilation.sources, {host_architecture()}));
  // Every program that it names counts, as in "ccache gcc".
  for (const std::string& word : compiler) {
    if (const auto program = find_program(word)) key.push_back(tool_identity(*program));
  }
  return cached(key, extension, [&] { return compile(compiler, compilation); });
}

CacheEntry library_of(Compilation compilation, bool has_openmp) {
  if (has_openmp) compilation.options.emplace_back("-fopenmp");
  append(compilation.options, {"-fPIC", "-shared"});
  return compile_or_find(compilation, ".so");
}

CacheEntry program_of(Compilation compilation, bool has_openmp) {
  const bool is_clang = std::ranges::any_of(c_compiler_for(compilation.machine), [](const std::string& word) {
    return std::filesystem::path(word).filename().string().starts_with("clang");
  });
  compilation.sources.push_back(runner_program());
  append(compilation.options, {"-static", "-s"});
  if (has_openmp && is_clang) {
    compilation.sources.emplace_back(clang_openmp_adapter());
    append(compilation.options, {"-Xclang", "-fopenmp", "-lgomp", "-pthread"});
  } else if (has_openmp) {
    compilation.options.emplace_back("-fopenmp");
  }
  return compile_or_find(compilation, ".elf");
}

using Builder = CacheEntry (*)(Compilation, bool has_openmp);

bool has_openmp(Builder build, const CpuMachine& machine) {
  const std::string probe = fmt::format(
      "int omp_get_max_threads(void);\nint {}(void) {{ return omp_get_max_threads(); }}\n", kEntryPoint);
  try {
    build({machine, {probe}}, true);
    return true;
  } catch (const Error&) {
    return false;
  }
}

CacheEntry with_openmp_if_possible(Builder build, const std::string& source, const Target& target,
                                   bool wants_openmp) {
  const Compilation compilation{target.cpu, {source}, compiler_options(target)};
  if (!wants_openmp) return build(compilation, false);
  try {
    return build(compilation, true);
  } catch (const Error&) {
    if (has_openmp(build, target.cpu)) throw;
  }
  CacheEntry built = build(compilation, false);
  static std::once_flag warned;
  std::call_once(warned, [&] {
    fmt::print(stderr, "warning: `{}` has no OpenMP, so kernels run on one thread. {}\n",
               join(c_compiler_for(target.cpu), " "),
               target.runner.empty() ? "For clang, install libomp-dev." : "A runner needs GCC's libgomp.a.");
  });
  return built;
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

}  // namespace

Words c_compiler() {
  if (std::optional<Words> chosen = chosen_compiler("CC")) return *chosen;
  for (const char* name : {"cc", "gcc", "clang"}) {
    if (find_program(name)) return {name};
  }
  fail("there is no C compiler on PATH. Install gcc or clang (`apt install gcc`), or set CC");
}

Words c_compiler_for(const CpuMachine& machine) {
  if (uses_system_compiler(machine)) return c_compiler();
  if (std::optional<Words> chosen = chosen_compiler(variable_for(machine))) return *chosen;
  const std::string triple = machine.architecture + "-linux-gnu";
  if (machine.instruction_set != InstructionSet::Rvv && find_program(triple + "-gcc"))
    return {triple + "-gcc"};
  if (std::optional<Words> clang = cross_clang(triple)) return *clang;
  fail("there is no C compiler for cpu:{} on PATH. {}", machine.name, how_to_get_compiler(machine));
}

bool c_compiler_has_openmp(const CpuMachine& machine) {
  return has_openmp(is_foreign(machine) ? program_of : library_of, machine);
}

DynamicLibrary compile_and_load(const std::string& source, const Target& target, bool wants_openmp) {
  return load(with_openmp_if_possible(library_of, source, target, wants_openmp));
}

std::string compile_for_runner(const std::string& source, const Target& target, bool wants_openmp) {
  return with_openmp_if_possible(program_of, source, target, wants_openmp).content;
}

}  // namespace tw
