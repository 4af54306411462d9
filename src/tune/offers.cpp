#include "tune/offers.h"

#include <algorithm>
#include <atomic>
#include <cctype>
#include <future>
#include <sstream>

#include "ir/tree.h"
#include "steps/interface.h"
#include "steps/precompute.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "targets/atoms.h"

namespace tw::tune {
namespace {

using Words = std::vector<std::string>;

Words split_at(const std::string& text, char separator) {
  Words words;
  std::istringstream stream(text);
  for (std::string word; std::getline(stream, word, separator);) {
    if (!word.empty()) words.push_back(word);
  }
  return words;
}

/// "stage ARRAY at LOOP [as NAME[LOOP,...]]" gives "stage ARRAY at LOOP", and "LOOP..." gives "LOOP".
std::string required_part(std::string_view usage) {
  std::string part;
  int depth = 0;
  for (const char letter : usage) {
    if (letter == '[') ++depth;
    if (depth == 0 && letter != '.') part += letter;
    if (letter == ']') --depth;
  }
  return part;
}

/// Most steps have the one form that their usage requires. LOOPS is a run of nested loops, and OTHER is any
/// statement but the one that the loops are around.
Words forms_of(const StepHelp& step, const Target& target) {
  const GpuMachine& gpu = target.gpu;
  const auto only_if = [](bool applies, Words forms) { return applies ? std::move(forms) : Words{}; };
  const Words usual{required_part(step.usage)};
  const std::map<std::string_view, Words> special{
      {"reorder", {"reorder INNER OUTER"}},
      {"compute_at", {"compute_at OTHER LOOP"}},
      {"sink", {"sink OTHER into LOOP"}},
      {"stage",
       {target.is_gpu ? "stage ARRAY at LOOP shared|register" : "stage ARRAY at LOOP heap|register"}},
      {"storage", {target.is_gpu ? usual.front() : "storage TEMPORARY register|heap"}},
      {"unroll", {"unroll SHORT_LOOP", "unroll LOOP 4"}},
      {"vectorize", {"vectorize LOOP LANES"}},
      {"parallel", {"parallel LOOPS"}},
      {"prefetch", {"prefetch ARRAY at LOOP distance=1"}},
      {"grid", only_if(target.is_gpu, {"grid LOOPS"})},
      {"bind", only_if(target.is_gpu, {"bind LOOPS"})},
      {"tensorize", only_if(target.is_gpu && gpu.has_mma, usual)},
      {"split_operands", only_if(target.is_gpu && gpu.has_mma, usual)},
      {"lag", only_if(target.is_gpu && gpu.has_wgmma, {"lag STATEMENT after OTHER"})},
      {"turns", only_if(target.is_gpu && gpu.has_wgmma, usual)},
      {"tma", only_if(target.is_gpu && gpu.has_tma, usual)},
      {"role", only_if(target.is_gpu && gpu.has_tma, usual)},
      {"cluster", only_if(target.is_gpu && gpu.has_tma, usual)},
  };
  return special.contains(step.name) ? special.at(step.name) : usual;
}

Offer word(const std::string& text) {
  return {.step = {.words = {text}}};
}

Offer operator+(Offer first, const Offer& second) {
  append(first.step.words, second.step.words);
  append(first.loops, second.loops);
  append(first.statements, second.statements);
  append(first.arrays, second.arrays);
  return first;
}

/// Fills in the forms with what one statement offers.
class OfferWriter {
 public:
  OfferWriter(const Program& program, const Target& target, const std::vector<Site>& sites, const Site& site)
      : program_(program), target_(target), sites_(sites), site_(site) {}

  [[nodiscard]] std::vector<Offer> write(const std::string& form) const {
    if (form.ends_with("INNER OUTER")) return swaps();
    std::vector<Offer> offers{{}};
    for (const std::string& slot : split_at(form, ' ')) {
      std::vector<Offer> longer;
      for (const Offer& start : offers) {
        for (const Offer& filling : fillings(slot, start)) longer.push_back(start + filling);
      }
      offers = std::move(longer);
    }
    return offers;
  }

 private:
  static constexpr int64_t kLongestUnrolled = 32;
  static constexpr size_t kLongestRun = 3;

  /// A slot that is not known here, such as a new name, has none.
  [[nodiscard]] std::vector<Offer> fillings(const std::string& slot, const Offer& start) const {
    if (slot == "LOOP" || slot == "SHORT_LOOP") return single_loops(slot == "SHORT_LOOP", start);
    if (slot == "LOOPS") return runs_of_loops();
    if (slot == "STATEMENT" || slot == "OTHER") return statements(slot == "OTHER");
    if (slot == "ARRAY" || slot == "TEMPORARY") return arrays(slot == "TEMPORARY");
    std::vector<Offer> found;
    for (const std::string& text : plain_words(slot, start)) found.push_back(word(text));
    return found;
  }

  [[nodiscard]] Words plain_words(const std::string& slot, const Offer& start) const {
    if (slot == "SIZE") return tile_sizes(start);
    if (slot == "LANES") return {std::to_string(lanes())};
    if (slot == "DEPTH") return {"2", "3"};
    if (slot == "RULE") return rules_in(program_);
    if (slot == "ATOM") return fitting_atoms();
    return std::isupper(slot.front()) != 0 ? Words{} : split_at(slot, '|');
  }

  [[nodiscard]] int64_t lanes() const {
    const int bytes = target_.is_gpu ? target_.gpu.vector_bytes : target_.cpu.vector_bytes;
    return std::max(bytes / bytes_of(site_.statement->value->type), 2);
  }

  [[nodiscard]] Words tile_sizes(const Offer& start) const {
    const std::optional<int64_t> extent =
        start.loops.empty() ? std::nullopt
                            : constant_extent(*site_.loops[*site_.depth_of(start.loops.back())]);
    Words sizes;
    for (const int64_t size : {4, 16, 64, 256}) {
      if (!extent || size < *extent) sizes.push_back(std::to_string(size));
    }
    return sizes;
  }

  [[nodiscard]] Words fitting_atoms() const {
    const auto has_length = [&](int64_t columns) {
      return std::ranges::any_of(site_.loops,
                                 [&](const Loop* loop) { return constant_extent(*loop) == columns; });
    };
    Words names;
    for (const Atom& atom : atoms()) {
      if (atom.runs_on(target_.gpu) && (!atom.by_warp_group || has_length(atom.columns)))
        names.push_back(atom.name);
    }
    return names;
  }

  /// A loop that several statements share is named after the first, so that their offers are the same.
  [[nodiscard]] Offer refer_to(const Loop& loop) const {
    int namesakes = 0;
    for_each_loop(program_.body,
                  [&](const Loop& other, const Nest&) { namesakes += other.name == loop.name ? 1 : 0; });
    const Site& first = *std::ranges::find_if(sites_, [&](const Site& site) { return site.is_inside(loop); });
    return {.step = {.words = {namesakes > 1 ? first.statement->id + "." + loop.name : loop.name}},
            .loops = {loop.name}};
  }

  [[nodiscard]] std::vector<Offer> single_loops(bool has_to_be_short, const Offer& start) const {
    std::vector<Offer> found;
    for (const Loop* loop : site_.loops) {
      const int64_t extent = constant_extent(*loop).value_or(kLargestSize);
      if (extent > 1 && !contains(start.loops, loop->name) &&
          (!has_to_be_short || extent <= kLongestUnrolled))
        found.push_back(refer_to(*loop));
    }
    return found;
  }

  [[nodiscard]] std::vector<Offer> runs_of_loops() const {
    std::vector<Offer> found;
    for (size_t first = 0; first < site_.loops.size(); ++first) {
      Offer run;
      for (const Loop* loop : slice(site_.loops, first, std::min(first + kLongestRun, site_.loops.size())))
        found.push_back(run = run + refer_to(*loop));
    }
    return found;
  }

  [[nodiscard]] std::vector<Offer> swaps() const {
    std::vector<Offer> found;
    for (size_t inner = 0; inner < site_.loops.size(); ++inner) {
      for (size_t outer = 0; outer < inner; ++outer)
        found.push_back(word("reorder") + refer_to(*site_.loops[inner]) + refer_to(*site_.loops[outer]));
    }
    return found;
  }

  /// Of the others, only those that feed this statement or are fed by it.
  [[nodiscard]] std::vector<Offer> statements(bool are_others) const {
    std::vector<Offer> found;
    for (const Site& site : sites_) {
      const bool is_own = site.statement == site_.statement;
      const bool is_related = reads(site, site_.statement->array) || reads(site_, site.statement->array);
      if (are_others ? !is_own && is_related : is_own)
        found.push_back({.step = {.words = {site.statement->id}}, .statements = {site.statement->id}});
    }
    return found;
  }

  [[nodiscard]] std::vector<Offer> arrays(bool only_temporaries) const {
    Words names{site_.statement->array};
    for (const Expr& load : loads_of(site_)) append_unique(names, load->name);
    std::vector<Offer> found;
    for (const std::string& name : names) {
      if (!only_temporaries || program_.temporaries.contains(name))
        found.push_back({.step = {.words = {name}}, .arrays = {name}});
    }
    return found;
  }

  const Program& program_;
  const Target& target_;
  const std::vector<Site>& sites_;
  const Site& site_;
};

}  // namespace

std::vector<Offer> make_offers(const Program& program, const Target& target) {
  const std::vector<Site> sites = sites_in(program.body);
  std::vector<Offer> offers;
  std::set<Words> written;
  for (const StepHelp& step : step_help()) {
    if (changes_interface(word(std::string(step.name)).step)) continue;
    for (const std::string& form : forms_of(step, target)) {
      for (const Site& site : sites) {
        for (Offer& offer : OfferWriter(program, target, sites, site).write(form)) {
          if (written.insert(offer.step.words).second) offers.push_back(std::move(offer));
        }
      }
    }
  }
  return offers;
}

std::variant<Program, Refusal> try_steps(const Program& program, const Schedule& steps) {
  try {
    return try_schedule(program, steps);
  } catch (const InternalError& error) {
    return Refusal{static_cast<int>(steps.size()), steps.back(), error.what()};
  }
}

std::vector<Offer> judge_offers(const Program& program, std::vector<Offer> offers, int threads) {
  const std::string before = to_string(program);
  std::atomic<size_t> next = 0;
  const auto judge = [&] {
    for (size_t i = next++; i < offers.size(); i = next++) {
      std::variant<Program, Refusal> result = try_steps(program, {offers[i].step});
      if (auto* refusal = std::get_if<Refusal>(&result)) {
        offers[i].refusal = std::move(*refusal);
      } else if (to_string(std::get<Program>(result)) == before) {
        offers[i].step = {};
      }
    }
  };
  std::vector<std::future<void>> helpers;
  for (int helper = 1; helper < threads; ++helper) helpers.push_back(std::async(std::launch::async, judge));
  judge();
  for (std::future<void>& helper : helpers) helper.get();
  std::erase_if(offers, [](const Offer& offer) { return offer.step.words.empty(); });
  return offers;
}

bool concerns(const Offer& offer, const std::string& name) {
  return contains(offer.loops, name) || contains(offer.statements, name) || contains(offer.arrays, name);
}

}  // namespace tw::tune
