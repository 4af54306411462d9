#include "session/variant.h"

#include <algorithm>
#include <charconv>

#include "codegen/codegen.h"
#include "lower/check_subscripts.h"
#include "session/checked.h"
#include "steps/interface.h"
#include "support/error.h"
#include "support/files.h"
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

// "a=1,b=2".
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

}  // namespace

Source read_source(const std::filesystem::path& path) {
  return {path.string(), read_file(path)};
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
  Variant variant{.target = target, .plan = plan_for(program, target, choice, hints)};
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
