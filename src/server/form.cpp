#include "server/form.h"

#include <sstream>

#include "frontend/frontend.h"
#include "runtime/devices.h"
#include "server/numbers.h"
#include "server/placed_message.h"
#include "support/text.h"
#include "support/trimmed.h"

namespace tw::server {
namespace {

constexpr size_t kLongestKernelName = 100;

/// A line of the file.
struct FormLine {
  std::string field;
  int number = 0;       // within the field
  std::string keyword;  // that was put before it
  std::string text;
};

bool starts_with_word(std::string_view line, std::string_view word) {
  line = trimmed(line);
  return line.starts_with(word) && !is_identifier(line.substr(0, word.size() + 1));
}

/// How many more brackets a line opens than it closes.
int brackets_opened(std::string_view line) {
  int depth = 0;
  for (const char letter : line.substr(0, line.find('#'))) {
    if (letter == '{' || letter == '[' || letter == '(') ++depth;
    if (letter == '}' || letter == ']' || letter == ')') --depth;
  }
  return depth;
}

void add_field(std::vector<FormLine>& lines, const std::string& field, const std::string& text,
               const std::string& keyword) {
  std::istringstream stream(Source(field, text).text);
  int number = 0;
  int depth = 0;
  for (std::string line; std::getline(stream, line); depth += brackets_opened(line)) {
    const bool stays = keyword.empty() || depth > 0 || trimmed(line).empty() ||
                       trimmed(line).starts_with('#') || starts_with_word(line, keyword) ||
                       starts_with_word(line, "assume");
    lines.push_back({field, ++number, stays ? "" : keyword + " ", line});
  }
}

std::vector<FormLine> lines_in(const KernelForm& form) {
  std::vector<FormLine> lines;
  add_field(lines, "domain", form.domain, "domain");
  add_field(lines, "types", form.types, "arg");
  add_field(lines, "instructions", form.instructions, "");
  return lines;
}

std::string file_text(const std::vector<FormLine>& lines) {
  std::string text;
  for (const FormLine& line : lines) text += line.keyword + line.text + "\n";
  return text;
}

int utf16_length(std::string_view text) {
  int length = 0;
  for (const char byte : text) length += ((byte & 0xC0) != 0x80 ? 1 : 0) + ((byte & 0xF8) == 0xF0 ? 1 : 0);
  return length;
}

Mistake mistake_in(const std::vector<FormLine>& lines, const Source& source, std::string_view message,
                   bool is_warning) {
  const auto [where, text] = take_apart(message, source);
  if (where.line == 0 || lines.empty()) return {"instructions", {}, text, is_warning};
  const bool is_past_end = static_cast<size_t>(where.line) > lines.size();
  const FormLine& line = is_past_end ? lines.back() : lines[where.line - 1];
  const size_t bytes =
      is_past_end ? line.text.size() : std::max(where.column - 1 - static_cast<int>(line.keyword.size()), 0);
  return {line.field, {line.number, utf16_length(line.text.substr(0, bytes)) + 1}, text, is_warning};
}

/// False if `read` finds a mistake, which then counts against the whole field.
bool read_field(const std::string& field, FormCheck& check, const std::function<void()>& read) {
  try {
    read();
    return true;
  } catch (const Error& error) {
    check.mistakes.push_back({field, {}, error.what()});
    return false;
  }
}

bool has_same_text(const KernelForm& a, const KernelForm& b) {
  return a.domain == b.domain && a.types == b.types && a.instructions == b.instructions;
}

bool means_the_same(const KernelForm& form, const tune::Problem& problem) {
  tune::Problem rewritten = problem;
  rewritten.text = file_text(lines_in(form));
  try {
    return kernel_record(rewritten).fingerprint == kernel_record(problem).fingerprint;
  } catch (const Error&) {
    return false;
  }
}

const Mistake& first_error(const std::vector<Mistake>& mistakes) {
  return *std::ranges::find(mistakes, false, &Mistake::is_warning);
}

}  // namespace

FormRefused::FormRefused(std::vector<Mistake> found)
    : Error(first_error(found).field + ": " + first_error(found).message), mistakes(std::move(found)) {}

FormCheck check_form(const KernelForm& form, const tune::Problem& base) {
  FormCheck check;
  const std::vector<FormLine> lines = lines_in(form);
  tune::Problem problem{.file_name = "kernel.tw", .text = file_text(lines), .threads = base.threads};
  if (!base.text.empty() && has_same_text(form, form_of(base))) problem.types = base.types;
  read_field("name", check, [&] {
    const std::string_view name = trimmed(form.name);
    if (!is_identifier(name) || name.size() > kLongestKernelName)
      fail("a name is up to {} letters, digits and underscores, and starts with no digit",
           kLongestKernelName);
    problem.file_name = std::string(name) + ".tw";
  });
  read_field("precision", check, [&] { problem.precision = parse_precision(form.precision); });
  read_field("target", check, [&] {
    const std::string text(trimmed(form.target));
    problem.target = to_string(resolve_target(text.empty() ? std::nullopt : std::optional(text)));
    if (problem.target == base.target) problem.runner = base.runner;
  });

  const Source source(problem.file_name, problem.text);
  try {
    const ParsedKernel parsed = parse_kernel(source, problem.types);
    for (const std::string& warning : parsed.warnings)
      check.mistakes.push_back(mistake_in(lines, source, warning, true));
    check.signature = parsed.program.signature;
  } catch (const Error& error) {
    check.mistakes.push_back(mistake_in(lines, source, error.what(), false));
  }
  read_field("sizes", check, [&] {
    problem.numbers = parse_numbers(form.sizes);
    if (check.signature) settle_numbers(problem, *check.signature);
  });
  if (std::ranges::all_of(check.mistakes, &Mistake::is_warning)) check.problem = std::move(problem);
  return check;
}

KernelForm form_of(const tune::Problem& problem) {
  const KernelForm whole{.name = parse_problem(problem).signature.name,
                         .instructions = problem.text,
                         .sizes = numbers_text(problem.numbers),
                         .target = problem.target,
                         .precision = std::string(name_of(problem.precision))};
  KernelForm form = whole;
  std::vector<std::string> domain, types, instructions;
  std::istringstream stream(problem.text);
  bool is_heading = true;  // the comment that a file starts with
  for (std::string line; std::getline(stream, line);) {
    const auto after = [&](std::string_view word) {
      return std::string(trimmed(trimmed(line).substr(word.size())));
    };
    is_heading = is_heading && line.starts_with('#');
    if (starts_with_word(line, "domain")) {
      domain.push_back(after("domain"));
    } else if (starts_with_word(line, "assume") || is_heading) {
      domain.push_back(after(""));
    } else if (starts_with_word(line, "arg")) {
      types.push_back(after("arg"));
    } else {
      instructions.push_back(line);
    }
  }
  form.domain = join(domain, "\n");
  form.types = join(types, "\n");
  form.instructions = join(instructions, "\n");
  return means_the_same(form, problem) ? form : whole;
}

}  // namespace tw::server
