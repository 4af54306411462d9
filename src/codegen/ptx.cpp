#include "codegen/ptx.h"

#include <fmt/core.h>

#include "support/text.h"

namespace tw::codegen {
namespace {

/// What an indented `asm` has left of a line.
constexpr size_t kRoom = kLineWidth - 16;

/// The items with commas between them, and `line_break` where a line is full.
std::string wrapped(const std::vector<std::string>& items, std::string_view line_break) {
  std::string text;
  size_t line_start = 0;
  for (const std::string& item : items) {
    if (!text.empty()) {
      const bool is_full = text.size() - line_start + item.size() > kRoom;
      text += fmt::format(",{}", is_full ? line_break : " ");
      if (is_full) line_start = text.size();
    }
    text += item;
  }
  return text;
}

std::string string_literals(const std::string& text) {
  std::vector<std::string> parts;
  for (const Line& line : lines_of(text)) parts.push_back(line.text);
  return '"' + join(parts, " \"\n    \"") + '"';
}

bool is_result(const PtxOperand& operand) {
  return operand.binding.starts_with("\"=") || operand.binding.starts_with("\"+");
}

}  // namespace

std::string PtxCall::signature() const {
  std::vector<std::string> parameters;
  for (const PtxOperand& operand : operands) {
    if (!operand.parameter.empty()) parameters.push_back(operand.parameter);
  }
  const std::string list = wrapped(parameters, "\n    ");
  return fmt::format("void {}({}{})", name, name.size() + list.size() > kRoom - 28 ? "\n    " : "", list);
}

std::string PtxCall::body() const {
  std::vector<std::string> results;
  std::vector<std::string> inputs;
  for (const PtxOperand& operand : operands) {
    if (!operand.binding.empty()) (is_result(operand) ? results : inputs).push_back(operand.binding);
  }
  const auto spelled = [&](std::string_view gap) {
    std::string statement = "asm volatile(" + string_literals(text) + std::string(gap) + ":";
    if (!results.empty()) statement += fmt::format(" {}{}", wrapped(results, "\n      "), gap);
    statement += ":";
    if (!inputs.empty())
      statement += fmt::format(" {}{}", wrapped(inputs, "\n      "), orders_memory ? " " : "");
    return statement + (orders_memory ? R"(: "memory");)" : ");");
  };
  const std::string one_line = spelled(" ");
  return one_line.size() + 2 <= kLineWidth ? one_line : spelled("\n    ");
}

Code PtxCall::invocation() const {
  std::vector<Code> arguments;
  for (const PtxOperand& operand : operands) {
    if (!operand.parameter.empty()) arguments.push_back(operand.argument);
  }
  return codegen::invocation(name, arguments);
}

PtxOperand ptx_operand(std::string_view type, std::string_view name, std::string_view constraint,
                       Code argument) {
  return {fmt::format("{} {}", type, name), std::move(argument),
          fmt::format(R"("{}"({}))", constraint, name)};
}

std::string ptx_vector(size_t first, size_t count) {
  std::vector<std::string> names;
  for (size_t number = first; number < first + count; ++number) names.push_back(fmt::format("%{}", number));
  return "{" + wrapped(names, "\n") + "}";
}

}  // namespace tw::codegen
