// Thread-level IR to source text. The printers decide nothing: each instruction becomes one statement.
#pragma once

#include "ir/module.h"
#include "targets/target.h"

namespace tw {

/// What one printed line came from.
struct SourceMark {
  enum class Kind : uint8_t { Loop, Read, Write };

  int line = 0;  // counts from 1
  Kind kind = Kind::Loop;
  std::string name;       // of the loop or buffer in the module, even if it was printed under another
  std::string statement;  // of an access, where it is known
  Position origin;
};

struct SourceCode {
  std::string text;
  std::vector<SourceMark> marks;  // in the order of the lines
};

struct Language {
  std::string_view name;       // "c", "cuda", "hip" or "opencl"
  std::string_view extension;  // of its files
};

Language language_of(const Target& target);

/// A standalone file: C for a CPU, or kernels with their host launcher for a GPU.
SourceCode emit_source(const Module& module, const Target& target);

/// What the runtime compiles: the same code, to be called by position rather than by name.
///
/// For a CPU it defines kEntryPoint, a CpuEntryPoint. For a GPU it holds the kernels alone and includes no
/// header. Each is called `kernel_symbol` and takes, in order: the arrays, the scalars, the sizes that are
/// not fixed (int), the scratch memory if the module `needs_workspace`, its captures (int) and
/// its tensor maps. Of very many arguments, it takes only `arguments_passed_to` it.
std::string loadable_source(const Module& module, const Target& target);

constexpr const char* kEntryPoint = "tw_entry";
/// `sizes` includes the fixed ones. Each scalar is at the start of its own 8 bytes, in its own type.
using CpuEntryPoint = void(void* const* arrays, const char* scalars, const int64_t* sizes, void* workspace,
                           int threads);

const Kernel& kernel_of(const Module& module, const Launch& launch);
std::string kernel_symbol(const Module& module, const Kernel& kernel, Dialect dialect = Dialect::Cuda);
/// In one launch.
int64_t most_blocks(const Kernel& kernel, Dialect dialect);
bool needs_workspace(const Module& module);
/// For each of the map's dimensions, the bytes from one element to the next, over sizes.
std::vector<Expr> byte_strides(const Module& module, const TensorMap& map);

/// The options that the source needs to mean what the module means, and to be fast. OpenMP's is not among
/// them.
std::vector<std::string> compiler_options(const Target& target);
/// One of OpenCL's, which some devices refuse.
constexpr std::string_view kExactDivision = "-cl-fp32-correctly-rounded-divide-sqrt";

}  // namespace tw
