#include "session/variant.h"

#include <algorithm>
#include <charconv>

#include "codegen/codegen.h"
#include "lower/check_subscripts.h"
#include "session/checked.h"
#include "session/winners.h"
#include "steps/interface.h"
#include "support/error.h"
#include "support/input_file.h"
#include "support/source_limit.h"
#include "support/text.h"

namespace tw {
namespace {

Plan plan_for(const Program& program, const Target& target, const ScheduleChoice& choice,
              const SizeHints& hints) {
  if (choice.kind == ScheduleChoice::Kind::None) {
    return {.notes = {"No schedule: the loops run as they are written."}, .program = program};
  }
  if (!choice.text) return plan(program, target, hints, choice.knobs);
  const Schedule schedule = parse_schedule(*choice.text);
  return {.schedule = schedule, .program = apply_schedule(program, schedule, &*choice.text)};
}

/// Nothing if it no longer applies, as after a change to the compiler.
std::optional<Variant> variant_of_winner(const Program& program, const Target& target, const Winner& winner) {
  if (!winner.text) return std::nullopt;
  try {
    Variant variant =
        make_variant(program, target, {.kind = ScheduleChoice::Kind::Written, .text = winner.text});
    lower(variant);
    variant.plan.notes = {
        fmt::format("The winner of `tilewright tune`, remembered in {}.", winner.file.string())};
    variant.is_tuned = true;
    return variant;
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace

Knobs parse_knobs(std::string_view text) {
  Knobs knobs;
  while (!text.empty()) {
    const std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    const size_t equals = std::min(item.find('='), item.size() - 1);
    int64_t value = 0;
    const auto [end, error] = std::from_chars(item.data() + equals + 1, item.data() + item.size(), value);
    if (item.empty() || error != std::errc() || end != item.data() + item.size()) {
      fail("a knob is set as NAME=NUMBER, not `{}`", item);
    }
    knobs[std::string(item.substr(0, equals))] = value;
  }
  return knobs;
}

std::string knobs_text(const Knobs& knobs) {
  std::vector<std::string> items;
  for (const auto& [name, value] : knobs) items.push_back(fmt::format("{}={}", name, value));
  return join(items, ",");
}

Source read_source(const std::filesystem::path& path) {
  // One byte more than a Source takes, so that an endless file is refused too.
  std::string text(kLargestSourceBytes + 1, '\0');
  text.resize(InputFile(path).read(text.data(), text.size()));
  return {path.string(), text};
}

ScheduleChoice choose_schedule(const std::string& word) {
  using Kind = ScheduleChoice::Kind;
  const std::vector<std::string> words{"auto", "recipe", "none"};  // in the order of Kind
  if (const auto found = std::ranges::find(words, word); found != words.end()) {
    return {.kind = static_cast<Kind>(found - words.begin())};
  }
  if (constexpr std::string_view kWithKnobs = "recipe:"; word.starts_with(kWithKnobs)) {
    return {.kind = Kind::Recipe, .knobs = parse_knobs(word.substr(kWithKnobs.size()))};
  }
  if (std::error_code error; !std::filesystem::exists(word, error) && !error) {
    fail("the schedule `{}` is no file, and is not {}.{}", word, listing(words, "or"),
         did_you_mean(word, words));
  }
  return {.kind = Kind::Written, .text = read_source(word)};
}

Program with_interface_of(Program program, const ScheduleChoice& choice) {
  if (!choice.text) return program;
  return with_interface_of(std::move(program), parse_schedule(*choice.text), &*choice.text);
}

Variant make_variant(const Program& program, const Target& target, const ScheduleChoice& choice,
                     const SizeHints& hints) {
  const std::optional<Winner> winner =
      choice.kind == ScheduleChoice::Kind::Auto ? recall_winner(program, target) : std::nullopt;
  if (std::optional<Variant> tuned = winner ? variant_of_winner(program, target, *winner) : std::nullopt)
    return std::move(*tuned);
  Plan plan = plan_for(program, target, choice, hints);
  if (winner)
    plan.notes.push_back(
        fmt::format("The tuning winner in {} is damaged or out of date.", winner->file.string()));
  return make_variant(std::move(plan), target);
}

Variant make_variant(Plan plan, const Target& target) {
  Variant variant{.target = target, .plan = std::move(plan)};
  // Decided by the steps and not by the choice, so that a printed plan replays to the same source.
  variant.options.fuse_multiply_add = !variant.plan.schedule.empty();
  return variant;
}

Module lower(const Variant& variant) {
  if (variant.inspector)
    return lower_checked(*variant.inspector, variant.plan.program, variant.target, variant.options);
  return lower(variant.plan.program, variant.target, variant.options);
}

std::string source_of(const Variant& variant) {
  return (variant.inspector ? explain_record(*variant.inspector) : "") +
         emit_source(lower(variant), variant.target).text;
}

std::unique_ptr<Executable> build(const Variant& variant) {
  if (variant.inspector) return build_checked(variant);
  return build(variant.plan.program, variant.target, variant.options);
}

}  // namespace tw
