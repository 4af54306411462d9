#include "steps/sections.h"

#include "ir/tree.h"
#include "support/algorithm.h"

namespace tw {
namespace {

constexpr size_t kMostUncutNests = 32;
// Recipes fuse no further than this, which is enough to leave memory little of the time.
constexpr size_t kNestsOfASection = 8;

struct Usage {
  std::set<std::string> arrays;
  std::set<std::string> written;
  std::set<std::string> variables;

  void add(const Node& nest) {
    for (const Site& site : sites_in(nest)) {
      written.insert(site.statement->array);
      arrays.insert(site.statement->array);
      for (const Expr& cell : loads_of(site)) arrays.insert(cell->name);
      add(concat(bounds_of(site.loops), expressions_of(*site.statement)));
    }
  }
  void add(const std::vector<Expr>& exprs) {
    for (const Expr& expr : exprs) variables.merge(variables_in(expr));
  }
};

// Steps take every element of an argument to have a value, so only such a temporary can stand as one.
bool defines_every_element(const Program& program, const Site& site) {
  const Statement& statement = *site.statement;
  Nest loops = site.loops;
  std::erase_if(loops, [&](const Loop* loop) { return contains(statement.reduced, loop->name); });
  const std::vector<Expr>& shape = program.temporaries.at(statement.array).shape;
  const auto spans_an_axis = [&](const Loop* loop) {
    const size_t axis =
        std::ranges::find(statement.subscripts, var(loop->name)) - statement.subscripts.begin();
    return axis < shape.size() && is_integer(loop->begin, 0) && loop->end == shape[axis];
  };
  return statement.conditions.empty() && loops.size() == shape.size() &&
         std::ranges::all_of(loops, spans_an_axis);
}

// For each nest, the last one that has to be in the same section.
std::vector<size_t> find_reaches(const Program& program, const std::vector<Usage>& usages) {
  std::map<std::string, size_t> last_users;
  for (size_t nest = 0; nest < usages.size(); ++nest) {
    for (const std::string& array : usages[nest].arrays) last_users[array] = nest;
  }
  std::vector<size_t> reaches;
  std::set<std::string> defined;
  for (const Node& nest : program.body) {
    size_t& reach = reaches.emplace_back(reaches.size());
    for (const Site& site : sites_in(nest)) {
      const std::string& array = site.statement->array;
      if (!program.temporaries.contains(array) || defined.contains(array)) continue;
      if (defines_every_element(program, site)) {
        defined.insert(array);
      } else {
        reach = std::max(reach, last_users.at(array));
      }
    }
  }
  return reaches;
}

// For each section, its number of nests.
std::vector<size_t> find_lengths(const Program& program) {
  std::vector<Usage> usages(program.body.size());
  for (size_t nest = 0; nest < usages.size(); ++nest) usages[nest].add(program.body[nest]);
  const std::vector<size_t> reaches = find_reaches(program, usages);

  std::vector<size_t> lengths;
  std::set<std::string> written;
  size_t reach = 0;
  for (size_t nest = 0; nest < usages.size(); ++nest) {
    const bool follows_on = std::ranges::any_of(
        usages[nest].arrays, [&](const std::string& array) { return written.contains(array); });
    if (nest == 0 || (nest > reach && (!follows_on || lengths.back() >= kNestsOfASection))) {
      lengths.push_back(0);
      written.clear();
    }
    ++lengths.back();
    written.merge(usages[nest].written);
    reach = std::max(reach, reaches[nest]);
  }
  return lengths;
}

// The sizes, scalars and assumptions that bear on a section.
void share_numbers(const Signature& whole, Usage usage, Program& section) {
  Signature& signature = section.signature;
  for (const ArrayArgument& array : signature.arrays) {
    usage.add(array.view ? concat(array.shape, array.view->shape) : array.shape);
  }
  for (const auto& [name, temporary] : section.temporaries) usage.add(temporary.shape);
  const auto is_used = [&](const std::string& name) { return usage.variables.contains(name); };
  std::ranges::copy_if(whole.assumptions, std::back_inserter(signature.assumptions),
                       [&](const Expr& fact) { return std::ranges::any_of(variables_in(fact), is_used); });
  usage.add(signature.assumptions);
  std::ranges::copy_if(whole.sizes, std::back_inserter(signature.sizes), is_used, &Size::name);
  std::ranges::copy_if(whole.scalars, std::back_inserter(signature.scalars), is_used, &ScalarArgument::name);
}

template <typename Owners>
bool has_other_owner(const Owners& owners, const std::string& name, size_t section) {
  const auto found = owners.find(name);
  return found != owners.end() && found->second.size() > found->second.count(section);
}

}  // namespace

bool is_worth_cutting(const Program& program) {
  return program.body.size() > kMostUncutNests;
}

Sections::Sections(Program program) : shell_(std::move(program)) {
  std::vector<Usage> usages;
  std::map<std::string, int> user_counts;
  auto nest = shell_.body.begin();
  for (const size_t length : find_lengths(shell_)) {
    Program& section = sections_.emplace_back(
        Program{.signature = {.name = shell_.signature.name}, .precision = shell_.precision});
    Usage& usage = usages.emplace_back();
    while (section.body.size() < length) usage.add(section.body.emplace_back(std::move(*nest++)));
    for_each_loop(section.body,
                  [&](Loop& loop) { usage.arrays.insert(loop.locals.begin(), loop.locals.end()); });
    for (const std::string& array : usage.arrays) ++user_counts[array];
  }
  shell_.body.clear();

  std::map<std::string, const ArrayArgument*> arguments;
  for (const ArrayArgument& array : shell_.signature.arrays) arguments[array.name] = &array;
  for (size_t number = 0; number < size(); ++number) {
    Program& section = sections_[number];
    for (const std::string& array : usages[number].arrays) {
      if (arguments.contains(array)) {
        section.signature.arrays.push_back(*arguments.at(array));
      } else if (user_counts.at(array) > 1) {
        const Temporary& shared = shell_.temporaries.at(array);
        section.signature.arrays.push_back(
            {array, shared.type, shared.shape, true, usages[number].written.contains(array)});
      } else {
        section.temporaries.insert(shell_.temporaries.extract(array));
      }
    }
    share_numbers(shell_.signature, std::move(usages[number]), section);
    enter_names(number, true);
  }
  for (const std::string& name : names_in(shell_)) shell_names_.insert(name);
}

void Sections::enter_names(size_t section, bool is_present) {
  const auto enter = [&](std::set<size_t>& owners) {
    if (is_present) {
      owners.insert(section);
    } else {
      owners.erase(section);
    }
  };
  Program& program = sections_[section];
  for_each_loop(program.body, [&](Loop& loop) { enter(loops_[loop.name]); });
  for_each_statement(program.body, [&](Statement& statement) { enter(statements_[statement.id]); });
  for (const auto& [name, temporary] : program.temporaries) enter(temporaries_[name]);
}

std::optional<size_t> Sections::section_of(const Step& step) const {
  const auto collect = [](const Owners& owners, const std::string& name, std::set<size_t>& found) {
    const auto entry = owners.find(name);
    if (entry == owners.end() || entry->second.empty()) return;
    found.insert({*entry->second.begin(), *entry->second.rbegin()});
  };
  std::set<size_t> anchors;
  std::set<size_t> by_loops;
  for (size_t i = 1; i < step.words.size() && step.words[i] != "->"; ++i) {
    const std::string& word = step.words[i];
    // An array is often called as the statement that writes it, which may be in another section.
    const bool is_array =
        i + 1 < step.words.size() && step.words[i + 1] == "at" && step.words.front() != "privatize";
    if (!is_array) collect(statements_, word.substr(0, word.find('.')), anchors);
    collect(temporaries_, word, anchors);
    collect(loops_, word, by_loops);
    if (statements_.contains(word)) collect(loops_, word, anchors);
  }
  // Beside a statement, a loop's bare name means the one around it. Only `fuse` takes each name by itself.
  if (anchors.empty() || step.words.front() == "fuse") anchors.merge(by_loops);
  return anchors.size() == 1 ? std::optional(*anchors.begin()) : std::nullopt;
}

bool Sections::is_used_outside(size_t section, const std::string& name) const {
  return has_other_owner(loops_, name, section) || has_other_owner(statements_, name, section) ||
         has_other_owner(temporaries_, name, section) || shell_names_.contains(name);
}

bool Sections::has_clash(size_t section, const Program& scheduled, bool may_share_loop_names) const {
  const auto is_new_and_taken = [&](const Owners& owners, const std::string& name) {
    const auto found = owners.find(name);
    return (found == owners.end() || !found->second.contains(section)) && is_used_outside(section, name);
  };
  const auto loop_clashes = [&](const Loop& loop) {
    return is_new_and_taken(loops_, loop.name) &&
           !(may_share_loop_names && has_other_owner(loops_, loop.name, section));
  };
  return has_loop(scheduled.body, loop_clashes) ||
         std::ranges::any_of(
             scheduled.temporaries,
             [&](const auto& entry) { return is_new_and_taken(temporaries_, entry.first); }) ||
         std::ranges::any_of(sites_in(scheduled.body), [&](const Site& site) {
           return has_other_owner(statements_, site.statement->id, section);
         });
}

bool Sections::apply(const Step& step) {
  const std::optional<size_t> section = section_of(step);
  if (!section) return false;
  auto result = try_schedule(sections_[*section], {step});
  auto* scheduled = std::get_if<Program>(&result);
  // Other steps would have made up another name, had they seen the whole program.
  if (scheduled == nullptr || has_clash(*section, *scheduled, step.words.front() == "split")) return false;
  enter_names(*section, false);
  sections_[*section] = std::move(*scheduled);
  enter_names(*section, true);
  return true;
}

Program Sections::join() && {
  for (Program& section : sections_) {
    append(shell_.body, std::move(section.body));
    shell_.temporaries.merge(section.temporaries);
  }
  return std::move(shell_);
}

}  // namespace tw
