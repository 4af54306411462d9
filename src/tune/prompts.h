// The words that a model is sent. They are the text files of prompts/, built into the program.
//
// A file has sections, each after a line such as `[steps]`; what comes before the first belongs to all.
// `{{name}}` stands for a value, such as a figure of the machine. Each primitive has a folder with a
// hardware-neutral description.txt and a hint for each platform.
#pragma once

#include <filesystem>
#include <map>
#include <optional>

#include "targets/target.h"

namespace tw::tune {

using PromptValues = std::map<std::string, std::string>;

/// "tiling", "reordering", "vectorisation", "layout" and "pipelining".
const std::vector<std::string>& primitives();

/// "x86", "arm", "riscv", "cuda" or "hopper", whichever is nearest.
std::string platform_of(const Target& target);
PromptValues figures_of(const Target& target);

class Prompts {
 public:
  /// A file in `folder` replaces the built-in one of that name. Throws an Error if it has none.
  explicit Prompts(const std::optional<std::filesystem::path>& folder = std::nullopt);

  /// Throws an Error, which names the file, if it has a `{{name}}` that `values` lacks. Values are not
  /// expanded.
  [[nodiscard]] std::string fill(const std::string& file, const std::string& section,
                                 const PromptValues& values) const;
  /// Without the part that belongs to all.
  [[nodiscard]] std::vector<std::string> words_of(const std::string& file, const std::string& section) const;

  /// By name, as in "tiling/x86.txt".
  [[nodiscard]] const std::map<std::string, std::string>& files() const { return files_; }

 private:
  [[nodiscard]] std::string section_of(const std::string& file, const std::string& section) const;

  std::map<std::string, std::string> files_;
};

}  // namespace tw::tune
