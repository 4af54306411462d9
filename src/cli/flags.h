// How a command declares its flags. It is a thin cover over CLI11, whose header is too heavy for more than
// one file. Whatever a flag writes to has to outlive the parsing.
#pragma once

#include <concepts>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/error.h"

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace tw::cli {

constexpr int kSuccess = 0;
constexpr int kFailure = 1;  // a refusal, bad input or a wrong result
constexpr int kWrongUsage = 2;

class UsageError : public Error {
 public:
  using Error::Error;
};

class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  Flag required();
  /// These two name a flag that the command has already.
  Flag needs(const std::string& other);
  Flag excludes(const std::string& other);
  /// The heading that `--help` lists it under.
  Flag under(const std::string& heading);
  Flag describe(const std::string& help);

 private:
  CLI::Option* option_;
};

/// A name is "--long", "-s,--long", or a bare word for a positional argument. `shape` is what `--help` shows
/// in the place of the value.
class Command {
 public:
  using Reader = std::function<void(const std::string&)>;

  Command(CLI::App* app, std::function<int()>* chosen) : app_(app), chosen_(chosen) {}

  /// One with no help is hidden.
  Command subcommand(const std::string& name, const std::string& help);
  /// What runs, once everything is parsed, if this command is the one named. It gives the exit status.
  void runs(std::function<int()> action);
  void footer(const std::function<std::string()>& text);

  [[nodiscard]] std::string name() const;
  [[nodiscard]] Flag flag(const std::string& name) const;
  [[nodiscard]] bool was_given(const std::string& name) const;

  Flag toggle(const std::string& name, bool& value, const std::string& help);
  /// `read` throws a UsageError for a value that it does not take.
  Flag option(const std::string& name, const std::string& shape, const std::string& help, const Reader& read);
  /// Calls `read` for each value. A flag takes one each time it appears; a positional argument takes the
  /// rest.
  Flag repeated(const std::string& name, const std::string& shape, const std::string& help,
                const Reader& read);

  /// Into a string or a path, or an optional one.
  template <typename Value>
  Flag text(const std::string& name, const std::string& shape, Value& value, const std::string& help) {
    constexpr bool kIsPath = std::same_as<Value, std::filesystem::path> ||
                             std::same_as<Value, std::optional<std::filesystem::path>>;
    return option(name, shape, help, [name, &value](const std::string& word) {
      if (kIsPath && word.empty()) throw UsageError(name + " takes a path, not an empty word");
      value = word;
    });
  }
  /// Into an integer, or an optional one.
  template <typename Value>
  Flag count(const std::string& name, Value& value, int64_t least, int64_t most, const std::string& help) {
    return option(name, "N", help,
                  [=, &value](const std::string& word) { value = read_count(name, word, least, most); });
  }
  /// These three write a double, or an optional one.
  template <typename Value>
  Flag real(const std::string& name, Value& value, double least, double most, const std::string& help) {
    return option(name, "X", help,
                  [=, &value](const std::string& word) { value = read_real(name, word, least, most); });
  }
  template <typename Value>
  Flag seconds(const std::string& name, Value& value, const std::string& help) {
    return option(name, "TIME", help,
                  [=, &value](const std::string& word) { value = read_seconds(name, word); });
  }
  template <typename Value>
  Flag bytes(const std::string& name, Value& value, const std::string& help) {
    return option(name, "SIZE", help,
                  [=, &value](const std::string& word) { value = read_bytes(name, word); });
  }

  /// Each throws a UsageError that names the flag.
  static int64_t read_count(const std::string& name, const std::string& word, int64_t least, int64_t most);
  static double read_real(const std::string& name, const std::string& word, double least, double most);
  /// Positive, with a unit from `ns` to `h`; seconds if there is none.
  static double read_seconds(const std::string& name, const std::string& word);
  static double read_bytes(const std::string& name, const std::string& word);

 private:
  CLI::App* app_;
  std::function<int()>* chosen_;
};

/// Lets `declare` add the commands, parses, and runs the one that is named. Throws a UsageError.
int run_command_line(int argc, const char* const* argv, const std::string& version,
                     const std::string& summary, const std::function<void(Command&)>& declare);

}  // namespace tw::cli
