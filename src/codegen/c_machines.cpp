// CPrinter: what differs between instruction sets.
#include "codegen/c_helpers.h"
#include "codegen/c_printer.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::codegen {
namespace {

/// Of the registers of any processor with the V extension.
constexpr int kShortestRvvBytes = 16;

std::string repeated(const std::string& item, int count) {
  return join(std::vector<std::string>(count, item), ", ");
}

std::string x86_suffix(Type type) {
  if (is_float(type)) return type == Type::F32 ? "ps" : "pd";
  return fmt::format("ep{}{}", is_unsigned(type) ? 'u' : 'i', 8 * bytes_of(type));
}

bool is_usually_cross_compiled(const CpuMachine& machine) {
  return !machine.architecture.empty() && machine.instruction_set != InstructionSet::X86;
}

bool has_instruction(const CpuMachine& machine, const Helper& row, int bytes) {
  const int fewest_bytes = row.fewest_bytes == kWholeRegister ? machine.vector_bytes : row.fewest_bytes;
  return contains(machine.features, row.feature) && bytes >= fewest_bytes && bytes <= row.most_bytes;
}

}  // namespace

const Helper* CPrinter::find_helper(std::string_view name, Type type, int lanes) const {
  const bool is_scalar = lanes == 1;
  for (const std::span<const Helper> table :
       {intrinsic_helpers(target_.cpu.instruction_set), is_scalar ? scalar_helpers() : vector_helpers(),
        is_scalar ? atomic_helpers() : vector_math_helpers()}) {
    for (const Helper& row : table) {
      if (row.name != name || (row.types & types(type)) == 0) continue;
      if (row.feature.empty() || has_instruction(target_.cpu, row, bytes_of(type) * lanes)) return &row;
    }
  }
  return nullptr;
}

std::string CPrinter::placeholder(std::string_view word, Type type, int lanes) {
  const bool is_x86 = target_.cpu.instruction_set == InstructionSet::X86;
  const int bytes = bytes_of(type) * lanes;
  if (word == "F") return type_name(Type::F32, lanes);
  if (word == "W") return type_name(Type::U32, lanes);
  if (word == "I") return type_name(Type::I32, lanes);
  if (word == "FRACTION") return type == Type::F32 ? "23" : "52";
  if (word == "BIAS") return type == Type::F32 ? "127" : "1023";
  if (word == "LIBM") {
    include("math.h");
    return type == Type::F32 ? "f" : "";
  }
  if (word == "BYTES") return std::to_string(bytes);
  if (word == "WIDTH") return std::to_string(8 * bytes);
  if (word == "ONES") return repeated("-1", lanes);
  if (word == "COPIES") return repeated("a", lanes);
  if (word == "S") return is_x86 ? x86_suffix(type) : std::string(name_of(type));
  if (word == "MM") return bytes == 16 ? "_mm" : fmt::format("_mm{}", 8 * bytes);
  if (word == "R") return is_x86 ? fmt::format("__m{}i", 8 * bytes) : rvv_register(type, lanes);
  return Printer::placeholder(word, type, lanes);
}

/// Clang converts between a vector and the registers that hold exactly as much at the length that -march
/// promises. If that is less than the machine's, they are a group.
std::string CPrinter::rvv_register(Type type, int lanes) {
  const std::string name = fmt::format("tw_{}_register", short_name(type, lanes));
  const std::string_view kind = is_half(type) || is_unsigned(type) ? "uint"
                                : is_float(type)                   ? "float"
                                                                   : "int";
  const auto definition = [&](int register_bytes) {
    return fmt::format("typedef v{}{}m{}_t {};", kind, 8 * bytes_of(type),
                       bytes_of(type) * lanes / register_bytes, name);
  };
  std::string choices;
  for (int bytes = target_.cpu.vector_bytes; bytes > kShortestRvvBytes; bytes /= 2) {
    choices += fmt::format("#{} __riscv_v_min_vlen == {}\n{}\n", choices.empty() ? "if" : "elif", 8 * bytes,
                           definition(bytes));
  }
  const std::string shortest = definition(kShortestRvvBytes);
  define_type(name, choices.empty() ? shortest : choices + "#else\n" + shortest + "\n#endif");
  return name;
}

/// Makes the streaming stores of `block` visible to other threads, as ordinary ones would be.
Lines CPrinter::fence_after(const Block& block) {
  bool streams = false;
  visit(block, [&](const Instruction& instruction) {
    const auto* store = instruction.as<Store>();
    streams = streams || (store != nullptr && store->streams);
  });
  if (!streams) return {};
  if (target_.cpu.instruction_set != InstructionSet::X86)
    return {{"__atomic_thread_fence(__ATOMIC_SEQ_CST);"}};
  include(intrinsics_header(InstructionSet::X86));
  return {{"_mm_sfence();"}};
}

std::string CPrinter::how_to_compile() const {
  const CpuMachine& machine = target_.cpu;
  const std::string rest = fmt::format("{}{} -c {}.c", join(compiler_options(target_), " "),
                                       takes_threads() ? " -fopenmp" : "", module_.signature.name);
  if (!is_usually_cross_compiled(machine)) return "\nCompile with: cc " + rest;
  if (machine.instruction_set != InstructionSet::Rvv)
    return fmt::format("\nCompile with: {}-linux-gnu-gcc {}", machine.architecture, rest);
  return fmt::format(
      "The processor has Vector 1.0, with registers of {} bits or more.\n\n"
      "Compile with: clang --target={}-linux-gnu {}",
      8 * machine.vector_bytes, machine.architecture, rest);
}

/// What comes before the headers. A cross toolchain may be the wrong one, or one for C++ alone.
Lines CPrinter::compiler_preamble() const {
  if (!is_usually_cross_compiled(target_.cpu)) return {};
  const Lines as_cxx = lines_of("#ifdef __cplusplus\n#define restrict __restrict\n#endif");
  if (target_.cpu.instruction_set != InstructionSet::Rvv) return as_cxx;
  const std::string check =
      fmt::format(R"(#if !defined(__clang__) || __clang_major__ < 18 || __riscv_v_min_vlen > {0}
#error "This file needs clang 18 or later, and a -march that promises vectors of at most {0} bits."
#endif)",
                  8 * target_.cpu.vector_bytes);
  return concat(lines_of(check), as_cxx);
}

/// The lines before and after the code. On x86 they let it use the machine's instructions with no -m option.
std::pair<Lines, Lines> CPrinter::instruction_set_pragmas() const {
  const CpuMachine& machine = target_.cpu;
  // No vector crosses the edge of the file, so how one is passed does not matter.
  const Lines quiet = lines_of(has_oversized_vectors_ ? "#pragma GCC diagnostic ignored \"-Wpsabi\"" : "");
  if (machine.instruction_set != InstructionSet::X86) return {quiet, {}};
  const std::string opening = fmt::format(R"(#ifdef __clang__
#pragma clang attribute push(__attribute__((target("{0}"))), apply_to = function)
#else
#pragma GCC push_options
#pragma GCC target("{0}")
#endif)",
                                          join(machine.features, ","));
  return {concat(lines_of(opening), quiet),
          lines_of("#ifdef __clang__\n#pragma clang attribute pop\n#else\n#pragma GCC pop_options\n#endif")};
}

}  // namespace tw::codegen
