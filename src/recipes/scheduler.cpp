#include "recipes/scheduler.h"

#include <utility>

#include "analysis/footprint.h"
#include "ir/sizes.h"
#include "lower/lower.h"
#include "steps/edit.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// Someone who keeps a size symbolic and says no more about it is taken to have large arrays in mind.
constexpr int64_t kUnknownSize = 2048;
constexpr int64_t kUnknownVectorLength = 1 << 20;
// And a range that data decides, such as a sparse row, to be short.
constexpr int64_t kUnknownRange = 16;

constexpr int64_t kLargestKnob = 1 << 15;

struct Abandoned {
  std::string reason;
};

int64_t guess_at(const Signature& signature, const std::string& size) {
  size_t rank = 0;
  for (const ArrayArgument& array : signature.arrays) {
    if (std::ranges::any_of(array.shape, [&](const Expr& length) { return mentions(length, size); }))
      rank = std::max(rank, array.shape.size());
  }
  return rank == 1 ? kUnknownVectorLength : kUnknownSize;
}

}  // namespace

Scheduler::Scheduler(const Program& program, const Target& target, const SizeHints& hints,
                     const Knobs& overrides, NamesOutside is_used_outside)
    : plan_{.program = program},
      target_(target),
      overrides_(overrides),
      is_used_outside_(std::move(is_used_outside)) {
  if (!is_used_outside_) is_used_outside_ = [](const std::string&) { return false; };
  for (const Size& size : program.signature.sizes) {
    likely_sizes_[size.name] =
        integer(hints.contains(size.name) ? hints.at(size.name) : guess_at(program.signature, size.name));
  }
}

Site Scheduler::site(const std::string& statement) const {
  return site_of(program(), statement);
}

void Scheduler::apply(const std::string& text) {
  Schedule steps = parse_schedule(Source("recipe", text));
  auto result = try_schedule(std::move(plan_.program), steps);
  if (const auto* refusal = std::get_if<Refusal>(&result))
    abandon(fmt::format("`{}` is refused: {}", text, refusal->reason));
  plan_.program = std::get<Program>(std::move(result));
  for (Step& step : steps) plan_.schedule.push_back({std::move(step.words), std::exchange(comment_, "")});
}

std::optional<std::string> Scheduler::attempt(const std::function<void()>& recipe) {
  Program program = plan_.program;
  Knobs knobs = plan_.knobs;
  const size_t steps = plan_.schedule.size();
  const size_t notes = plan_.notes.size();
  try {
    recipe();
    return std::nullopt;
  } catch (Abandoned& abandoned) {
    plan_.program = std::move(program);
    plan_.knobs = std::move(knobs);
    plan_.schedule.resize(steps);
    plan_.notes.resize(notes);
    comment_.clear();
    return std::move(abandoned.reason);
  }
}

void Scheduler::abandon(std::string reason) {
  throw Abandoned{std::move(reason)};
}

void Scheduler::wish_known(const std::string& loop) {
  for_each_loop(program().body, [&](const Loop& other, const Nest&) {
    if (other.name == loop && is_about_sizes(extent_of(other), program().signature))
      wish_known(extent_of(other));
  });
}

void Scheduler::require_lowerable(const std::string& statement) const {
  Program alone{program().signature, program().temporaries, {*site(statement).loops.front()}};
  for (auto& [name, temporary] : alone.temporaries) {
    if (accesses_to(name, sites_in(alone.body)).empty()) temporary = {};
  }
  try {
    lower(std::move(alone), target_);
  } catch (const Error& misfit) {
    const std::string_view reason = misfit.what();
    abandon(std::string(reason.substr(0, reason.find(". "))));
  }
}

std::optional<int64_t> Scheduler::given(const std::string& name, int64_t least) const {
  const auto found = overrides_.find(name);
  if (found == overrides_.end()) return std::nullopt;
  if (found->second < least || found->second > kLargestKnob) {
    fail("knob {} = {} is not between {} and {}", name, found->second, least, kLargestKnob);
  }
  return found->second;
}

int64_t Scheduler::knob(const std::string& name, int64_t chosen, int64_t least) {
  given_knobs_taken_ += overrides_.contains(name) ? 1 : 0;
  return plan_.knobs[name] = given(name, least).value_or(chosen);
}

std::string Scheduler::reference(const std::string& statement, const std::string& loop) const {
  int count = 0;
  for_each_loop(program().body, [&](const Loop& other, const Nest&) { count += other.name == loop ? 1 : 0; });
  return count > 1 || is_used_outside_(loop) ? statement + "." + loop : loop;
}

std::string Scheduler::references(const std::string& statement, const std::vector<std::string>& loops) const {
  // One statement in a list of loops counts for all of them.
  std::vector<std::string> words = loops;
  if (std::ranges::all_of(loops,
                          [&](const std::string& loop) { return reference(statement, loop) != loop; })) {
    words.front() = statement + "." + words.front();
  }
  return join(words, " ");
}

std::string Scheduler::unused_name(const std::string& wanted) const {
  std::set<std::string> taken = names_in(program());
  taken.merge(statement_ids(program()));
  std::string name = wanted;
  for (int number = 2; is_used_outside_(name) || taken.contains(name); ++number)
    name = wanted + "_" + std::to_string(number);
  return name;
}

std::vector<std::string> Scheduler::split(const std::string& statement, const std::string& loop,
                                          const std::vector<int64_t>& sizes,
                                          const std::vector<std::string>& names, int64_t lead) {
  std::vector<std::string> parts;
  std::vector<std::string> numbers;
  bool as_default = true;
  for (size_t level = 0; level <= sizes.size(); ++level) {
    const std::string standard = loop + std::to_string(level);
    parts.push_back(unused_name(names.empty() ? standard : names[level]));
    as_default = as_default && parts.back() == standard;
    if (level < sizes.size()) numbers.push_back(std::to_string(sizes[level]));
  }
  if (lead > 0) numbers.push_back(fmt::format("lead={}", lead));
  add("split {} {}{}", reference(statement, loop), join(numbers, " "),
      as_default ? "" : " -> " + join(parts, " "));
  return parts;
}

std::optional<int64_t> Scheduler::likely(const Expr& expr) const {
  return as_integer(simplify(substitute(expr, likely_sizes_)));
}

int64_t Scheduler::likely_extent(const Site& site, const std::string& loop) const {
  const size_t depth = site.depth_of(loop).value_or(0);
  const Expr extent = largest_extent(*site.loops[depth], slice(site.loops, 0, depth));
  return std::clamp<int64_t>(extent ? likely(extent).value_or(kUnknownSize) : kUnknownRange, 1, kLargestSize);
}

bool Scheduler::is_extent_known(const Site& site, const std::string& loop) {
  return constant_extent(*site.loops[site.depth_of(loop).value_or(0)]).has_value();
}

}  // namespace tw
