// Schedules as text.
#include "steps/schedule.h"

#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

// Spaces and commas part words, except inside brackets and around `=`.
std::vector<std::string> words_of(std::string_view text, const Source& source, Position where) {
  std::vector<std::string> words;
  bool in_word = false;
  bool in_brackets = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (text.substr(i, 2) == "->") {
      words.emplace_back("->");
      in_word = false;
      ++i;
    } else if (c == ' ' || c == '\t' || (c == ',' && !in_brackets)) {
      in_word = in_word && (in_brackets || words.back().back() == '=');
    } else {
      const bool attaches = (c == '=' || c == '[') && !words.empty();
      if (!in_word && !attaches) words.emplace_back();
      words.back() += c;
      in_word = true;
      if (c == '[' || c == ']') in_brackets = c == '[';
    }
  }
  if (in_brackets) throw Error(source.describe(where, "error", "a `[` in this step is never closed"));
  return words;
}

}  // namespace

Schedule parse_schedule(const Source& source) {
  constexpr size_t kMostSteps = 100000;
  Schedule schedule;
  std::string_view rest = source.text;
  for (int number = 1; !rest.empty(); ++number) {
    const std::string_view line = rest.substr(0, rest.find('\n'));
    rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    const std::string_view code = line.substr(0, line.find('#'));
    for (size_t start = code.find_first_not_of(" \t;"); start != std::string_view::npos;) {
      const size_t end = std::min(code.find(';', start), code.size());
      const Position where{number, static_cast<int>(start) + 1};
      if (schedule.size() == kMostSteps) {
        throw Error(
            source.describe(where, "error", fmt::format("a schedule has at most {} steps", kMostSteps)));
      }
      Step step{.words = words_of(code.substr(start, end - start), source, where), .origin = where};
      if (!step.words.empty()) schedule.push_back(std::move(step));
      start = code.find_first_not_of(" \t;", end);
    }
  }
  return schedule;
}

std::string to_string(const Step& step) {
  return join(step.words, " ");
}

std::string to_string(const Schedule& schedule) {
  std::string text;
  for (const Step& step : schedule) {
    if (!step.comment.empty()) text += "\n# " + step.comment + "\n";
    text += to_string(step) + "\n";
  }
  return text;
}

std::string Refusal::message() const {
  const auto sentence = [](const std::string& text) { return text.ends_with('?') ? text : text + "."; };
  return fmt::format("step {}, {}: {}{}", number, to_string(step), sentence(reason),
                     remedy.empty() ? "" : "\n" + sentence(remedy));
}

}  // namespace tw
