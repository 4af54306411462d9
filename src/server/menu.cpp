#include "server/menu.h"

#include <atomic>
#include <future>

#include "ir/tree.h"
#include "runtime/host.h"
#include "server/step_words.h"
#include "session/host_array.h"
#include "support/algorithm.h"
#include "support/text.h"
#include "tune/offers.h"

namespace tw::server {
namespace {

constexpr const char* kRecipeKind = "recipe";
constexpr size_t kMostRefusalsOfAKind = 3;
constexpr int kMostJudges = 8;

/// "i" for "mm.i".
std::string unqualified(const std::string& word) {
  return word.substr(word.find('.') + 1);
}

std::string kind_of_step(const Step& step) {
  const bool pads = step.words.front() == "storage" && step.words.back().starts_with("pad=");
  return pads ? kPaddingKind : step.words.front();
}

std::vector<std::string> names_in_steps(const Schedule& steps) {
  std::vector<std::string> names;
  for (const Step& step : steps) {
    for (size_t i = 1; i < step.words.size(); ++i) append_unique(names, unqualified(step.words[i]));
  }
  return names;
}

/// A recipe's comments part its steps into paragraphs, each with one aim.
std::vector<Advice> follow_recipe(const Schedule& recipe, size_t done) {
  if (done == recipe.size()) return {};
  const auto starts_paragraph = [](const Step& step) { return !step.comment.empty(); };
  const auto next = recipe.begin() + static_cast<ptrdiff_t>(done);
  const auto aim = std::find_if(std::make_reverse_iterator(next + 1), recipe.rend(), starts_paragraph);
  const Schedule paragraph(next, std::find_if(next + 1, recipe.end(), starts_paragraph));
  const std::string reason = aim == recipe.rend() ? "This is what Auto does next." : aim->comment;
  std::vector<Advice> advice{{kRecipeKind, paragraph, reason, "", names_in_steps(paragraph)}};
  if (paragraph.size() > 1) advice.push_back({kRecipeKind, {*next}, "", "", names_in_steps({*next})});
  return advice;
}

/// The step less what the menu says already: its own name and the place that was clicked.
std::string label_of(const Step& step, const std::string& place) {
  const std::string& kind = step.words.front();
  if (kind_of_step(step) == kPaddingKind)
    return "by " + step.words.back().substr(step.words.back().find('=') + 1);
  std::vector<std::string> all, rest;
  for (size_t i = 1; i < step.words.size(); ++i) {
    const std::string& word = step.words[i];
    if (word == "->") break;
    if (word == "as" || word == "in") {
      ++i;
    } else {
      all.push_back(unqualified(word));
    }
  }
  if (kind == "reorder" && all.size() == 2 && contains(all, place))
    return "swap with " + all[all[0] == place ? 1 : 0];
  if (contains(std::array{"reorder", "parallel", "grid", "bind", "collapse"}, kind)) return join(all, " ");
  if (kind == "skew" && all.front() != place) return join(all, " ");
  for (const std::string& word : all) {
    const bool follows_preposition = !rest.empty() && contains(std::array{"at", "into", "over"}, rest.back());
    if (word != place) rest.push_back(word);
    if (word == place && follows_preposition) rest.pop_back();
  }
  if (kind == "unroll" && rest.empty()) return "wholly";
  return join(rest.empty() ? all : rest, " ");
}

Choice choice_of(const Advice& advice, const std::string& place) {
  std::string label = label_of(advice.steps.front(), place);
  if (advice.kind == kRecipeKind) label = to_string(advice.steps.front());
  if (advice.steps.size() > 1) label = fmt::format("{} steps", advice.steps.size());
  return {label, advice.steps, advice.reason};
}

/// The statements that the place belongs to.
std::vector<Site> sites_at(const Program& program, const Place& place) {
  std::vector<Site> sites = sites_in(program.body);
  const auto own =
      std::ranges::find_if(sites, [&](const Site& site) { return site.statement->id == place.statement; });
  if (own == sites.end()) return sites;
  if (place.kind != Place::Kind::Loop) return {*own};
  if (const std::optional<size_t> depth = own->depth_of(place.name)) {
    const Loop& loop = *own->loops[*depth];
    std::erase_if(sites, [&](const Site& site) { return !site.is_inside(loop); });
  }
  return sites;
}

bool is_about(const tune::Offer& offer, const Place& place, const std::vector<Site>& sites) {
  // Other nests may have loops of the same names; those are named with a statement of their own.
  const auto is_around = [&](const Site& site) {
    return std::ranges::all_of(offer.loops,
                               [&](const std::string& loop) { return site.depth_of(loop).has_value(); });
  };
  if (std::ranges::none_of(sites, is_around)) return false;
  if (place.kind == Place::Kind::Loop) return contains(offer.loops, place.name);
  return contains(offer.arrays, place.name) || (place.kind == Place::Kind::Write && offer.loops.empty() &&
                                                contains(offer.statements, place.statement));
}

/// Whether each `statement.loop` in the step is a loop around one of the sites.
bool names_own_loops(const Step& step, const std::vector<Site>& all, const std::vector<Site>& own) {
  return std::ranges::all_of(step.words, [&](const std::string& word) {
    for (const Site& site : all) {
      const std::optional<size_t> depth = site.depth_of(unqualified(word));
      if (!depth || word != site.statement->id + "." + unqualified(word)) continue;
      return std::ranges::any_of(own,
                                 [&](const Site& other) { return other.is_inside(*site.loops[*depth]); });
    }
    return true;
  });
}

/// Powers of two, and first those that leave no partial tile.
std::vector<Step> splits_of(const std::string& reference, std::optional<int64_t> extent) {
  std::vector<int64_t> sizes{16, 32, 64, 8, 4, 128, 256, 2};
  std::erase_if(sizes, [&](int64_t size) { return extent && size >= *extent; });
  std::ranges::stable_partition(sizes, [&](int64_t size) { return extent && *extent % size == 0; });
  std::vector<Step> steps;
  for (const int64_t size : sizes) steps.push_back({.words = {"split", reference, std::to_string(size)}});
  return steps;
}

/// Whether it fetches an array that is at hand already.
bool is_needless_fetch(const Step& step, const Program& program) {
  const std::vector<std::string>& words = step.words;
  if (words.size() < 2 || !program.temporaries.contains(words[1])) return false;
  const Memory memory = program.temporaries.at(words[1]).memory;
  if (words.front() == "prefetch") return memory == Memory::Shared || memory == Memory::Register;
  return words.front() == "stage" && memory == Memory::Shared && words.back() == "shared";
}

std::vector<Step> paddings_of(const Program& program, const std::string& array) {
  const auto found = program.temporaries.find(array);
  if (found == program.temporaries.end() || found->second.memory != Memory::Shared ||
      found->second.shape.size() < 2)
    return {};
  std::vector<Step> steps;
  for (const int64_t padding : kUsualPaddings)
    steps.push_back({.words = {"storage", array, "shared", fmt::format("pad={}", padding)}});
  return steps;
}

std::vector<Step> steps_at(const Program& program, const Target& target, const Place& place) {
  const std::vector<Site> all = sites_in(program.body);
  const std::vector<Site> own = sites_at(program, place);
  std::vector<Step> steps = paddings_of(program, place.name);
  std::set<std::string> split_loops;
  for (const tune::Offer& offer : tune::make_offers(program, target)) {
    if (!is_about(offer, place, own) || !names_own_loops(offer.step, all, own) ||
        is_needless_fetch(offer.step, program))
      continue;
    const std::vector<std::string>& words = offer.step.words;
    if (words.front() != "split") {
      steps.push_back(offer.step);
    } else if (split_loops.insert(words[1]).second) {
      const Site& site =
          *std::ranges::find_if(own, [&](const Site& one) { return one.depth_of(place.name).has_value(); });
      append(steps, splits_of(words[1], constant_extent(*site.loops[*site.depth_of(place.name)])));
    }
  }
  return steps;
}

/// The buffer that a step has made, if there is one of a constant size.
const Temporary* new_buffer(const Program& before, const Program& after) {
  for (const auto& [name, temporary] : after.temporaries) {
    if (!before.temporaries.contains(name) && constant_size(temporary.shape)) return &temporary;
  }
  return nullptr;
}

double bytes_in(const Temporary& buffer) {
  return static_cast<double>(*constant_size(buffer.shape)) * bytes_of(buffer.type);
}

/// A copy of one element gains nothing, and each memory suits some sizes only.
bool is_sensible_copy(const Temporary& buffer, const Target& target) {
  constexpr int64_t kRegisterBytes = 4;
  const int64_t registers = target.is_gpu ? kRegisterBytes * target.gpu.registers_per_multiprocessor / 2
                                          : int64_t{target.cpu.vector_registers} * target.cpu.vector_bytes;
  const int64_t room = buffer.memory == Memory::Shared ? target.gpu.shared_bytes_per_block : registers;
  const bool fits = bytes_in(buffer) <= static_cast<double>(room);
  return constant_size(buffer.shape) > 1 && fits == (buffer.memory != Memory::Heap);
}

/// Leaves out the steps that would change nothing, or make no sense.
std::vector<Choice> judge_steps(const Program& program, const Target& target, const Place& place) {
  const std::vector<Step> steps = steps_at(program, target, place);
  const std::string before = to_string(program);
  std::vector<Choice> choices(steps.size());
  std::atomic<size_t> next = 0;
  const auto judge = [&] {
    for (size_t i = next++; i < steps.size(); i = next++) {
      Choice choice{label_of(steps[i], place.name), {steps[i]}};
      const std::variant<Program, Refusal> result = tune::try_steps(program, choice.steps);
      if (const auto* after = std::get_if<Program>(&result)) {
        if (to_string(*after) == before) continue;
        if (const Temporary* buffer = new_buffer(program, *after)) {
          if (steps[i].words.front() == "stage" && !is_sensible_copy(*buffer, target)) continue;
          choice.label += " (" + describe_bytes(bytes_in(*buffer)) + ")";
        }
      } else {
        choice.refusal = std::get<Refusal>(result);
      }
      choices[i] = std::move(choice);
    }
  };
  std::vector<std::future<void>> judges;
  for (int count = std::min(usable_cores(), kMostJudges); count > 0; --count)
    judges.push_back(std::async(std::launch::async, judge));
  for (std::future<void>& one : judges) one.get();
  std::erase_if(choices, [](const Choice& choice) { return choice.steps.empty(); });
  return choices;
}

/// Offers keep the order in which their first choices come.
class MenuWriter {
 public:
  void add(const std::string& kind, Choice choice) {
    const auto [entry, is_new] = index_.try_emplace(kind, menu_.size());
    if (is_new) menu_.push_back(empty_offer(kind));
    std::vector<Choice>& choices = menu_[entry->second].choices;
    const auto is_the_same = [&](const Choice& other) {
      return to_string(other.steps) == to_string(choice.steps);
    };
    const auto refusals =
        std::ranges::count_if(choices, [](const Choice& other) { return other.refusal.has_value(); });
    if (std::ranges::none_of(choices, is_the_same) && static_cast<size_t>(refusals) < kMostRefusalsOfAKind)
      choices.push_back(std::move(choice));
  }

  Menu finish() && { return std::move(menu_); }

 private:
  static Offer empty_offer(const std::string& kind) {
    if (kind == kRecipeKind) return {"Follow the recipe", "Take the next part of what Auto would do."};
    StepWords words = words_for(kind);
    return {std::move(words.title), std::move(words.explanation)};
  }

  Menu menu_;
  std::map<std::string, size_t> index_;
};

}  // namespace

std::vector<Advice> recommend(const Program& program, const Target& target, const Schedule& done,
                              const Schedule& recipe) {
  const bool follows_recipe = done.size() <= recipe.size() &&
                              std::equal(done.begin(), done.end(), recipe.begin(),
                                         [](const Step& a, const Step& b) { return a.words == b.words; });
  if (!follows_recipe) return advise(program, target);
  // Once someone has set out on the recipe's way, other advice would only lead off it.
  return concat(follow_recipe(recipe, done.size()),
                done.empty() ? advise(program, target) : std::vector<Advice>{});
}

Menu make_menu(const std::vector<Advice>& recommended) {
  MenuWriter writer;
  for (const Advice& advice : recommended) writer.add(advice.kind, choice_of(advice, ""));
  return std::move(writer).finish();
}

Menu make_menu(const std::vector<Advice>& recommended, const Program& program, const Target& target,
               const Place& place) {
  MenuWriter writer;
  const std::vector<Site> sites = sites_at(program, place);
  // At a place, what is about that place alone comes before the recipe's paragraphs.
  std::vector<Advice> advised = recommended;
  std::ranges::stable_partition(advised, [](const Advice& advice) { return advice.kind != kRecipeKind; });
  for (const Advice& advice : advised) {
    const auto is_own = [&](const Site& site) { return site.statement->id == advice.statement; };
    if (contains(advice.names, place.name) &&
        (advice.statement.empty() || std::ranges::any_of(sites, is_own)))
      writer.add(advice.kind, choice_of(advice, place.name));
  }
  std::vector<Choice> choices = judge_steps(program, target, place);
  std::ranges::stable_sort(choices, {}, [](const Choice& choice) {
    return std::pair(choice.refusal.has_value(), words_for(kind_of_step(choice.steps.front())).rank);
  });
  for (Choice& choice : choices) {
    const std::string kind = kind_of_step(choice.steps.front());
    writer.add(kind, std::move(choice));
  }
  return std::move(writer).finish();
}

}  // namespace tw::server
