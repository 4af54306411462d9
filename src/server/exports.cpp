#include "server/exports.h"

#include <cmath>

#include "server/numbers.h"
#include "support/text.h"
#include "support/trimmed.h"

namespace tw::server {
namespace {

/// Whatever the text holds, it stays text.
std::string python_block(std::string_view text) {
  std::string block = "\"\"\"\\\n";
  for (const char letter : text) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ' && letter != '\n';
    if (letter == '\\' || letter == '"') block += '\\';
    block += is_control ? fmt::format("\\x{:02x}", static_cast<int>(letter)) : std::string(1, letter);
  }
  return block + "\"\"\"";
}

std::string python_number(const Number& number) {
  const std::string text = std::visit([](auto value) { return fmt::format("{}", value); }, number);
  const auto* real = std::get_if<double>(&number);
  return real != nullptr && !std::isfinite(*real) ? "float(\"" + text + "\")" : text;
}

std::string specialisation_of(const tune::Problem& problem) {
  std::vector<std::string> numbers, types;
  for (const auto& [name, number] : problem.numbers)
    numbers.push_back(fmt::format("\"{}\": {}", name, python_number(number)));
  for (const auto& [name, type] : problem.types)
    types.push_back(fmt::format("\"{}\": \"{}\"", name, name_of(type)));
  std::string text = "{" + join(numbers, ", ") + "}";
  if (!types.empty()) text += ", types={" + join(types, ", ") + "}";
  if (problem.precision != Precision::Default)
    text += fmt::format(", precision=\"{}\"", name_of(problem.precision));
  return text;
}

std::string trimmed_lines(const std::string& schedule) {
  return trimmed(schedule).empty() ? "" : std::string(trimmed(schedule)) + "\n";
}

}  // namespace

std::string schedule_file(const tune::Problem& problem, const std::string& name,
                          const std::string& schedule) {
  return fmt::format("# {} ({}) on {}, precision {}\n{}", name, numbers_text(problem.numbers), problem.target,
                     name_of(problem.precision), trimmed_lines(schedule));
}

std::string python_script(const tune::Problem& problem, const std::string& name, const std::string& schedule,
                          bool runs) {
  const std::string threads =
      parse_target(problem.target).is_gpu ? "" : fmt::format(", threads={}", problem.threads);
  return fmt::format(R"py("""Rebuilds a variant of {0}. `variant.compile({1})` gives a function to call."""

import tilewright as tw

KERNEL = {2}

STEPS = {3}

kernel = tw.parse(KERNEL, name="{0}").specialize({4})
variant = kernel.apply(STEPS)

if __name__ == "__main__":
    print(variant.{5}({1}))
)py",
                     name, fmt::format("target=\"{}\"{}", problem.target, threads),
                     python_block(problem.text), python_block(trimmed_lines(schedule)),
                     specialisation_of(problem), runs ? "bench" : "source");
}

}  // namespace tw::server
