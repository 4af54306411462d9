#include <charconv>

#include "steps/step.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

[[noreturn]] void refuse_name(std::string_view kind, const std::string& name,
                              const std::vector<std::string>& known) {
  constexpr size_t kMostListed = 24;
  std::string remedy = did_you_mean(name, known);
  if (!known.empty() && known.size() <= kMostListed) {
    remedy += fmt::format(" Choose from {}", listing(known, "and"));
  }
  refuse(fmt::format("there is no {} `{}`", kind, name), remedy.empty() ? "" : remedy.substr(1));
}

std::string checked(std::string_view kind, const std::string& name, const std::vector<std::string>& known) {
  if (!contains(known, name)) refuse_name(kind, name, known);
  return name;
}

std::vector<std::string> ids_in_order(const Program& program) {
  std::vector<std::string> ids;
  for (const Site& site : sites_in(program.body)) ids.push_back(site.statement->id);
  return ids;
}

std::vector<std::string> temporary_names(const Program& program) {
  std::vector<std::string> names;
  for (const auto& [name, temporary] : program.temporaries) names.push_back(name);
  return names;
}

// "mm.i" gives {"mm", "i"}, and "i" gives {"", "i"}.
std::pair<std::string, std::string> split_reference(const std::string& reference) {
  const size_t dot = reference.find('.');
  if (dot == std::string::npos) return {"", reference};
  return {reference.substr(0, dot), reference.substr(dot + 1)};
}

}  // namespace

void refuse(std::string reason, std::string remedy) {
  throw Refused{std::move(reason), std::move(remedy)};
}

StepArguments::StepArguments(const Program& program, const Step& step, std::string_view usage)
    : program_(program), usage_(usage) {
  for (size_t i = 1; i < step.words.size(); ++i) {
    const std::string& text = step.words[i];
    const size_t equals = text.find('=');
    if (equals == std::string::npos) {
      words_.push_back(text);
    } else if (!options_.emplace(text.substr(0, equals), text.substr(equals + 1)).second) {
      refuse_usage(fmt::format("option `{}` is given twice", text.substr(0, equals)));
    }
  }
}

void StepArguments::refuse_usage(const std::string& reason) const {
  refuse(reason, fmt::format("Write it as `{}`", usage_));
}

bool StepArguments::at_number() const {
  return !empty() && words_[next_].find_first_not_of("+-0123456789") == std::string::npos;
}

bool StepArguments::at_new_name() const {
  return at("as") && next_ + 2 == words_.size();
}

bool StepArguments::accept(std::string_view keyword) {
  if (!at(keyword)) return false;
  ++next_;
  return true;
}

void StepArguments::expect(std::string_view keyword) {
  if (!accept(keyword)) {
    refuse_usage(
        fmt::format("expected `{}`{}", keyword, empty() ? "" : " but found `" + words_[next_] + "`"));
  }
}

std::string StepArguments::word(std::string_view what) {
  if (empty()) refuse_usage(fmt::format("{} is missing", what));
  return words_[next_++];
}

int64_t StepArguments::parse_number(const std::string& text, std::string_view what, int64_t least,
                                    int64_t most) const {
  int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size() || value < least || value > most) {
    refuse_usage(fmt::format("{} must be a whole number from {} to {}, not `{}`", what, least, most, text));
  }
  return value;
}

int64_t StepArguments::number(std::string_view what, int64_t least, int64_t most) {
  return parse_number(word(what), what, least, most);
}

int64_t StepArguments::option(const std::string& name, int64_t fallback, int64_t least, int64_t most) {
  const auto given = options_.extract(name);
  return given ? parse_number(given.mapped(), name, least, most) : fallback;
}

bool StepArguments::trailing_flag(const std::string& flag) {
  if (words_.size() < 2 || words_.back() != flag) return false;
  const bool is_repeated = std::any_of(words_.begin(), words_.end() - 1, [&](const std::string& word) {
    return split_reference(word).second == flag;
  });
  if (!is_repeated && has_loop(program_.body, [&](const Loop& loop) { return loop.name == flag; }))
    return false;
  words_.pop_back();
  return true;
}

std::vector<Path> StepArguments::find_loops(const std::string& reference) const {
  const auto [owner, name] = split_reference(reference);
  if (!owner.empty()) checked("statement", owner, ids_in_order(program_));
  std::vector<Path> paths;
  std::vector<std::string> known;
  std::set<std::string_view> seen;
  const Loop* previous = nullptr;
  for (const Site& site : sites_in(program_.body)) {
    if (!owner.empty() && site.statement->id != owner) continue;
    for (const Loop* loop : site.loops) {
      if (paths.empty() && seen.insert(loop->name).second) known.push_back(loop->name);
    }
    const auto depth = site.depth_of(name);
    if (!depth || site.loops[*depth] == previous) continue;
    previous = site.loops[*depth];
    paths.push_back({site.statement->id, *depth});
  }
  if (paths.empty()) refuse_name(owner.empty() ? "loop" : "loop around " + owner + " called", name, known);
  return paths;
}

std::vector<Path> StepArguments::loops() {
  return find_loops(word("a loop"));
}

Path StepArguments::loop(const std::function<bool(const Site&)>& fits) {
  const std::string reference = word("a loop");
  std::vector<Path> paths = find_loops(reference);
  if (paths.size() == 1) return paths.front();
  const std::string name = split_reference(reference).second;
  std::vector<Path> fitting;
  const Loop* previous = nullptr;
  for (const Site& site : sites_in(program_.body)) {
    const auto depth = site.depth_of(name);
    if (!depth || site.loops[*depth] == previous || !fits(site)) continue;
    previous = site.loops[*depth];
    fitting.push_back({site.statement->id, *depth});
  }
  if (fitting.size() == 1) return fitting.front();
  std::vector<std::string> choices;
  for (const Path& path : fitting.empty() ? paths : fitting)
    choices.push_back("`" + path.statement + "." + name + "`");
  refuse(fmt::format("{} loops are called {}", paths.size(), name), "Say which: " + listing(choices, "or"));
}

std::pair<std::vector<std::string>, std::vector<std::string>> StepArguments::nested_loops() {
  std::vector<std::string> names;
  std::string owner;
  do {
    const std::string reference = word("a loop");
    (void)find_loops(reference);
    const auto [statement, name] = split_reference(reference);
    if (contains(names, name)) refuse_usage(fmt::format("loop {} is named twice", name));
    if (owner.empty()) owner = statement;
    names.push_back(name);
  } while (!empty());
  std::vector<std::string> statements;
  for (const Site& site : sites_in(program_.body)) {
    const bool inside =
        std::ranges::all_of(names, [&](const std::string& name) { return site.depth_of(name).has_value(); });
    if (inside && (owner.empty() || site.statement->id == owner)) statements.push_back(site.statement->id);
  }
  if (statements.empty()) {
    refuse(fmt::format("{} inside all of {}",
                       owner.empty() ? "no statement is" : "statement " + owner + " is not",
                       listing(names, "and")),
           "Name loops that nest in one another; `tilewright plan --tree` shows the nests");
  }
  return {names, statements};
}

std::string StepArguments::statement() {
  return checked("statement", word("a statement"), ids_in_order(program_));
}

std::string StepArguments::array() {
  std::vector<std::string> known = temporary_names(program_);
  for (const ArrayArgument& argument : program_.signature.arrays) known.push_back(argument.name);
  return checked("array", word("an array"), known);
}

std::string StepArguments::temporary() {
  const std::string name = word("a temporary");
  if (program_.argument(name) != nullptr) {
    refuse(name + " is an argument, not a temporary",
           fmt::format("Make a copy of it with `stage {} at LOOP`", name));
  }
  return checked("temporary", name, temporary_names(program_));
}

BufferName StepArguments::new_buffer(const std::string& fallback) {
  std::set<std::string> taken = names_in(program_);
  taken.merge(statement_ids(program_));
  if (!accept("as")) return {fresh_name(fallback, taken)};
  const std::string text = word("a name");
  const size_t bracket = text.find('[');
  BufferName buffer{text.substr(0, bracket)};
  if (!is_identifier(buffer.name) || (bracket != std::string::npos && text.back() != ']')) {
    refuse_usage(fmt::format("`{}` is not a name", text));
  }
  if (taken.contains(buffer.name)) {
    refuse(fmt::format("the name {} is taken", buffer.name),
           fmt::format("Try `as {}`", fresh_name(buffer.name, taken)));
  }
  if (bracket == std::string::npos) return buffer;
  buffer.layout.emplace();
  for (size_t start = bracket + 1; start + 1 < text.size();) {
    const size_t end = text.find_first_of(",]", start);
    buffer.layout->push_back(text.substr(start, end - start));
    start = end + 1;
  }
  return buffer;
}

std::optional<Memory> StepArguments::memory() {
  if (accept("register")) return Memory::Register;
  if (accept("shared")) return Memory::Shared;
  if (accept("heap")) return Memory::Heap;
  return std::nullopt;
}

int StepArguments::swizzle(const Temporary& temporary) {
  const auto bytes = static_cast<int>(option("swizzle", temporary.swizzle, 0, 128));
  if (bytes == 0) return 0;
  if (bytes != 32 && bytes != 64 && bytes != 128) refuse_usage("a swizzle is 32, 64 or 128 bytes wide");
  const auto is_multiple = [&](size_t from_end, int64_t unit) {
    const std::vector<Expr>& shape = temporary.shape;
    return shape.size() >= from_end && as_integer(shape[shape.size() - from_end]).value_or(1) % unit == 0;
  };
  const int width = 16 / bytes_of(temporary.type);
  if (temporary.memory != Memory::Shared || temporary.padding > 0 || !is_multiple(1, width) ||
      !is_multiple(2, 8)) {
    refuse(fmt::format("a swizzle needs shared memory without padding, in multiples of 8 rows of {} "
                       "elements, and this is {}",
                       width, to_string(std::string(name_of(temporary.type)), temporary.shape)),
           "Use other tiles, or leave the swizzle out");
  }
  return bytes;
}

void StepArguments::finish() const {
  if (!empty()) refuse_usage(fmt::format("`{}` is not expected here", words_[next_]));
  if (!options_.empty()) refuse_usage(fmt::format("there is no option `{}`", options_.begin()->first));
}

}  // namespace tw
