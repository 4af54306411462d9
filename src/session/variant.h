// From a parsed kernel to something that runs. A variant is a kernel and a schedule, made for one target:
//
//   Program program = parse_kernel(read_source(path), input_types).program;
//   Variant variant = make_variant(specialize(program, sizes), target, choose_schedule("auto"));
//   build(variant)->run(bind_call(program.signature, call).arguments, stream);
#pragma once

#include <filesystem>

#include "lower/inspector.h"
#include "recipes/plan.h"
#include "runtime/executable.h"
#include "session/precision.h"

namespace tw {

/// Throws an Error that names the file.
Source read_source(const std::filesystem::path& path);

struct ScheduleChoice {
  enum class Kind : uint8_t { Auto, Recipe, None, Written };

  Kind kind = Kind::Auto;
  std::optional<Source> text;  // if Written
  Knobs knobs;                 // if Recipe
};

/// "a=1,b=2".
Knobs parse_knobs(std::string_view text);
std::string knobs_text(const Knobs& knobs);

/// Reads "auto", "recipe", "recipe:KNOB=N,KNOB=N", "none" or the name of a .sched file.
ScheduleChoice choose_schedule(const std::string& word);

/// The kernel as it is called under this schedule, which may fix sizes and give layouts.
Program with_interface_of(Program program, const ScheduleChoice& choice);

struct Variant {
  Target target;
  Plan plan;
  LowerOptions options;
  std::optional<Inspector> inspector;  // of a checked build; see checked.h
  bool is_tuned = false;               // `auto` found a remembered winner; see winners.h
};

/// Throws an Error if a step is refused. Sizes stay symbolic unless `program` was specialised to them.
Variant make_variant(const Program& program, const Target& target, const ScheduleChoice& choice,
                     const SizeHints& hints = {});
Variant make_variant(Plan plan, const Target& target);

/// The thread-level IR.
Module lower(const Variant& variant);
/// Standalone source, in the language of the target's machine.
std::string source_of(const Variant& variant);
std::unique_ptr<Executable> build(const Variant& variant);

}  // namespace tw
