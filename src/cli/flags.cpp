#include "cli/flags.h"

#include <CLI/CLI.hpp>

#include "support/text.h"
#include "support/trimmed.h"

namespace tw::cli {
namespace {

using Units = std::map<std::string, double>;

double read_amount(const std::string& name, const std::string& word, const Units& units,
                   const char* example) {
  constexpr double kMost = 1e15;
  char* rest = nullptr;
  const double number = std::strtod(word.c_str(), &rest);
  const auto unit = units.find(std::string(trimmed(rest)));
  if (unit == units.end() || !(number > 0 && number * unit->second < kMost))
    throw UsageError(fmt::format("{} takes {}, not `{}`", name, example, word));
  return number * unit->second;
}

template <typename Number>
Number read_between(const std::string& name, const std::string& word, Number least, Number most) {
  Number number = 0;
  if (!CLI::detail::lexical_cast(std::string(trimmed(word)), number) ||
      !(least <= number && number <= most)) {
    throw UsageError(fmt::format("{} takes a {} from {} to {}, not `{}`", name,
                                 std::integral<Number> ? "whole number" : "number", least, most, word));
  }
  return number;
}

/// Throws if the words stop at a command that only holds others, or go on with a name that it lacks.
void check_command_names(const CLI::App& program, int argc, const char* const* argv) {
  const CLI::App* command = &program;
  int depth = 1;
  for (; !command->get_subcommands().empty(); ++depth) command = command->get_subcommands().front();
  std::vector<std::string> names;
  for (const CLI::App* child : command->get_subcommands({})) {
    if (!child->get_group().empty()) names.push_back(child->get_name());
  }
  const std::string word = depth < argc ? argv[depth] : "";
  if (names.empty() || word.starts_with('-')) return;
  std::ranges::sort(names);
  throw UsageError(fmt::format("{}: the commands{} are {}.{}",
                               depth < argc ? "unknown command `" + word + "`" : "no command",
                               command == &program ? "" : " of `" + command->get_name() + "`",
                               listing(names, "and"), did_you_mean(word, names)));
}

}  // namespace

Flag Flag::required() {
  return Flag(option_->required());
}

Flag Flag::needs(const std::string& other) {
  return Flag(option_->needs(other));
}

Flag Flag::excludes(const std::string& other) {
  return Flag(option_->excludes(other));
}

Flag Flag::under(const std::string& heading) {
  return Flag(option_->group(heading));
}

Flag Flag::describe(const std::string& help) {
  return Flag(option_->description(help));
}

Command Command::subcommand(const std::string& name, const std::string& help) {
  app_->require_subcommand(1);
  CLI::App* child = app_->add_subcommand(name, help)->require_subcommand(0, 1);
  if (help.empty()) child->group("");
  return {child, chosen_};
}

void Command::runs(std::function<int()> action) {
  app_->callback([chosen = chosen_, action = std::move(action)] { *chosen = action; });
}

void Command::footer(const std::function<std::string()>& text) {
  app_->footer(text);
}

std::string Command::name() const {
  return app_->get_name();
}

Flag Command::flag(const std::string& name) const {
  return Flag(app_->get_option(name));
}

bool Command::was_given(const std::string& name) const {
  return app_->count(name) > 0;
}

Flag Command::toggle(const std::string& name, bool& value, const std::string& help) {
  return Flag(app_->add_flag(name, value, help));
}

Flag Command::option(const std::string& name, const std::string& shape, const std::string& help,
                     const Reader& read) {
  return Flag(app_->add_option_function<std::string>(name, read, help)->type_name(shape));
}

Flag Command::repeated(const std::string& name, const std::string& shape, const std::string& help,
                       const Reader& read) {
  const auto read_all = [read](const std::vector<std::string>& words) {
    for (const std::string& word : words) read(word);
  };
  return Flag(app_->add_option_function<std::vector<std::string>>(name, read_all, help)
                  ->type_name(shape)
                  ->allow_extra_args(!name.starts_with('-')));
}

int64_t Command::read_count(const std::string& name, const std::string& word, int64_t least, int64_t most) {
  return read_between(name, word, least, most);
}

double Command::read_real(const std::string& name, const std::string& word, double least, double most) {
  return read_between(name, word, least, most);
}

double Command::read_seconds(const std::string& name, const std::string& word) {
  const Units units{{"", 1},  {"ns", 1e-9}, {"us", 1e-6}, {"ms", 1e-3},
                    {"s", 1}, {"m", 60},    {"min", 60},  {"h", 3600}};
  return read_amount(name, word, units, "a time such as 90s or 5m");
}

double Command::read_bytes(const std::string& name, const std::string& word) {
  const Units units{{"M", 0x1p20}, {"MB", 1e6}, {"MiB", 0x1p20}, {"G", 0x1p30}, {"GB", 1e9}, {"GiB", 0x1p30}};
  return read_amount(name, word, units, "a size such as 512MiB or 8GiB");
}

int run_command_line(int argc, const char* const* argv, const std::string& version,
                     const std::string& summary, const std::function<void(Command&)>& declare) {
  CLI::App app(summary, "tilewright");
  app.set_version_flag("--version", "tilewright " + version);
  std::function<int()> chosen;
  Command program(&app, &chosen);
  declare(program);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    check_command_names(app, argc, argv);
    throw UsageError(error.what());
  }
  return chosen();
}

}  // namespace tw::cli
