#include "tune/prompts.h"

#include <iterator>
#include <sstream>

#include "support/error.h"
#include "support/files.h"
#include "support/source.h"
#include "support/text.h"

namespace tw::tune {
namespace {

std::map<std::string, std::string> built_in_files() {
  return {
#include "prompt_files.inc"
  };
}

std::optional<std::string> section_named_by(const std::string& line) {
  if (!line.starts_with('[') || !line.ends_with(']')) return std::nullopt;
  const std::string name = line.substr(1, line.size() - 2);
  return is_identifier(name) ? std::optional(name) : std::nullopt;
}

}  // namespace

const std::vector<std::string>& primitives() {
  static const std::vector<std::string> names{"tiling", "reordering", "vectorisation", "layout",
                                              "pipelining"};
  return names;
}

std::string platform_of(const Target& target) {
  if (target.is_gpu) return target.gpu.has_wgmma ? "hopper" : "cuda";
  switch (target.cpu.instruction_set) {
    case InstructionSet::Neon: return "arm";
    case InstructionSet::Rvv: return "riscv";
    default: return "x86";
  }
}

PromptValues figures_of(const Target& target) {
  constexpr int kF32Bytes = 4;
  const CpuMachine& cpu = target.cpu;
  const GpuMachine& gpu = target.gpu;
  const int vector_bytes = target.is_gpu ? gpu.vector_bytes : cpu.vector_bytes;
  const std::map<std::string, int64_t> numbers{
      {"vector_bits", 8 * vector_bytes},
      {"lanes", vector_bytes / kF32Bytes},
      {"two_vectors", 2 * vector_bytes / kF32Bytes},
      {"registers", target.is_gpu ? gpu.registers_per_thread : cpu.vector_registers},
      {"threads", target.is_gpu ? gpu.threads_per_block : target.threads},
      {"l1_kib", cpu.l1_bytes >> 10},
      {"l2_kib", cpu.l2_bytes >> 10},
      {"multiprocessors", gpu.multiprocessors},
      {"shared_kib", gpu.shared_bytes_per_block >> 10},
      {"warp", gpu.warp_size}};
  PromptValues values{{"target", to_string(target)}, {"language", target.is_gpu ? "CUDA" : "C"}};
  for (const auto& [name, number] : numbers) values[name] = std::to_string(number);
  return values;
}

Prompts::Prompts(const std::optional<std::filesystem::path>& folder) : files_(built_in_files()) {
  if (!folder) return;
  bool has_any = false;
  for (auto& [name, text] : files_) {
    if (std::error_code ignored; !std::filesystem::exists(*folder / name, ignored)) continue;
    text = Source(name, read_file(*folder / name)).text;
    has_any = true;
  }
  if (!has_any)
    fail("{0} holds no prompts. `tilewright prompts {0}` writes the built-in ones there", folder->string());
}

std::string Prompts::section_of(const std::string& file, const std::string& section) const {
  std::string text;
  std::string current;
  std::istringstream lines(files_.at(file));
  for (std::string line; std::getline(lines, line);) {
    if (const std::optional<std::string> name = section_named_by(line)) {
      current = *name;
    } else if (current == section) {
      text += line + "\n";
    }
  }
  return text;
}

std::string Prompts::fill(const std::string& file, const std::string& section,
                          const PromptValues& values) const {
  std::string text = section_of(file, "") + section_of(file, section);
  for (size_t open = text.find("{{"); open != std::string::npos; open = text.find("{{", open)) {
    const size_t close = text.find("}}", open);
    const std::string name = close == std::string::npos ? "" : text.substr(open + 2, close - open - 2);
    if (!is_identifier(name)) {  // as in an initialiser in C
      open += 2;
    } else if (const auto value = values.find(name); value != values.end()) {
      text.replace(open, close + 2 - open, value->second);
      open += value->second.size();
    } else {
      std::vector<std::string> known;
      for (const auto& entry : values) known.push_back(entry.first);
      fail("the prompt {} has {{{{{}}}}}, which is none of {}", file, name, listing(known, "and"));
    }
  }
  return text.erase(text.find_last_not_of('\n') + 1);
}

std::vector<std::string> Prompts::words_of(const std::string& file, const std::string& section) const {
  std::istringstream text(section_of(file, section));
  return {std::istream_iterator<std::string>(text), std::istream_iterator<std::string>()};
}

}  // namespace tw::tune
