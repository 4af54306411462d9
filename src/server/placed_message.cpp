#include "server/placed_message.h"

#include <charconv>

namespace tw::server {
namespace {

/// Reads ":12", if that is next.
int take_number(std::string_view& text) {
  int number = 0;
  if (!text.starts_with(':')) return 0;
  const auto [end, error] = std::from_chars(text.data() + 1, text.data() + text.size(), number);
  if (error == std::errc()) text.remove_prefix(end - text.data());
  return number;
}

}  // namespace

PlacedMessage take_apart(std::string_view message, const Source& source) {
  if (!message.starts_with(source.name + ":")) return {.text = std::string(message)};
  message.remove_prefix(source.name.size());
  const Position where{take_number(message), take_number(message)};
  for (const std::string_view severity : {": error: ", ": warning: "}) {
    if (message.starts_with(severity)) message.remove_prefix(severity.size());
  }
  // The quoted line and its caret.
  for (int line = 0; line < 2 && where.line > 0; ++line) message = message.substr(0, message.rfind('\n'));
  return {where, std::string(message)};
}

}  // namespace tw::server
