// The one table of steps, and the loop that applies a schedule with it.
#include <algorithm>
#include <array>
#include <span>

#include "analysis/updates.h"
#include "steps/interface.h"
#include "steps/marks.h"
#include "steps/precompute.h"
#include "steps/refused_step.h"
#include "steps/sections.h"
#include "steps/step.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

enum class Effect : uint8_t {
  Rewrite,  // changes the tree, which may invalidate marks that were proved before
  Mark,
  Interface,  // a rewrite that also changes how the kernel is called
};

struct Entry {
  StepHelp help;
  Effect effect;
  void (*apply)(Program&, StepArguments&);
};

constexpr auto kSteps = std::to_array<Entry>({
    {{"split", "split LOOP SIZE... [lead=N] [-> NAME...]",
      "Cut a loop into tiles of the given sizes, largest first."},
     Effect::Rewrite,
     steps::split},
    {{"reorder", "reorder LOOP LOOP...", "Nest the loops in this order, outermost first."},
     Effect::Rewrite,
     steps::reorder},
    {{"fuse", "fuse LOOP [LOOP]", "Merge loops that follow one another into one."},
     Effect::Rewrite,
     steps::fuse},
    {{"collapse", "collapse LOOP LOOP... [-> NAME]", "Number the iterations of nested loops in one loop."},
     Effect::Rewrite,
     steps::collapse},
    {{"fission", "fission LOOP [after STATEMENT]",
      "Give each statement in a loop, or each side of a cut, its own loop."},
     Effect::Rewrite,
     steps::fission},
    {{"skew", "skew LOOP by LOOP [FACTOR]",
      "Shift a loop by a multiple of one around it, to make wavefronts."},
     Effect::Rewrite,
     steps::skew},
    {{"reverse", "reverse LOOP", "Run a loop's iterations from the last to the first."},
     Effect::Rewrite,
     steps::reverse},
    {{"rename", "rename LOOP NAME", "Give a loop another name."}, Effect::Rewrite, steps::rename},
    {{"fix", "fix SIZE VALUE", "Build a size in."}, Effect::Interface, steps::fix},
    {{"layout", "layout ARRAY... row_major|column_major|order[AXIS,...]|strides[STRIDE,...]",
      "Say how the caller stores these arguments."},
     Effect::Interface,
     steps::layout},
    {{"compute_at", "compute_at STATEMENT... LOOP",
      "Compute in each iteration just the part of a temporary that it reads."},
     Effect::Rewrite,
     steps::compute_at},
    {{"sink", "sink STATEMENT into LOOP",
      "Run a statement as soon as the loop has finished the elements that it reads."},
     Effect::Rewrite,
     steps::sink},
    {{"inline", "inline STATEMENT", "Replace a temporary by its definition."},
     Effect::Rewrite,
     steps::inline_statement},
    {{"extract", "extract STATEMENT over LOOP... [as NAME]",
      "Compute beforehand the part of a value that needs only these loops."},
     Effect::Rewrite,
     steps::extract},
    {{"reuse", "reuse STATEMENT in STATEMENT [as NAME]",
      "Keep for a later pass what an earlier one has worked out."},
     Effect::Rewrite,
     steps::reuse},
    {{"stage",
      "stage ARRAY at LOOP [in STATEMENT] [as NAME[LOOP,...]] [register|shared|heap] [f32] [pad=N] "
      "[swizzle=N]",
      "Work on a copy of the elements that one iteration uses."},
     Effect::Rewrite,
     steps::stage},
    {{"precompute", "precompute RULE at LOOP [as NAME] [register|shared|heap]",
      "Evaluate a rule once for each of the arguments that one iteration gives it."},
     Effect::Rewrite,
     steps::precompute},
    {{"collect", "collect STATEMENT over LOOP [as NAME]",
      "Sum an update's terms by themselves, from this loop inward, and update the element once."},
     Effect::Rewrite,
     steps::collect},
    {{"privatize", "privatize STATEMENT at LOOP [as NAME] [register|shared|heap]",
      "Gather each iteration's updates in a copy of the array, and pass each element on once."},
     Effect::Rewrite,
     steps::privatize},
    {{"rfactor", "rfactor STATEMENT LOOP [as NAME[LOOP,...]] [register|shared|heap] [pad=N]",
      "Keep a partial result for each iteration of a reduced loop, and merge them afterwards."},
     Effect::Rewrite,
     steps::rfactor},
    {{"factor", "factor STATEMENT [as NAME]",
      "Move the factors and divisors that no reduced loop changes out of a sum."},
     Effect::Rewrite,
     steps::factor},
    {{"hoist", "hoist STATEMENT", "Move a reduction out of the loops that its value does not depend on."},
     Effect::Rewrite,
     steps::hoist},
    {{"online", "online STATEMENT SIZE [optimistic] [slack=N] [pieces=N]",
      "Take a maximum and the sums of exp(score - maximum) in one pass over tiles."},
     Effect::Rewrite,
     steps::online},
    {{"trim", "trim LOOP [finite]",
      "Skip the tiles that a mask kills, and mask only those that cross an edge."},
     Effect::Rewrite,
     steps::trim},
    {{"fold_scale", "fold_scale STATEMENT",
      "Apply the scale of the scores inside their exponential, by one multiply-add."},
     Effect::Rewrite,
     steps::fold_scale},
    {{"transpose", "transpose TEMPORARY...", "Swap the last two axes of a temporary."},
     Effect::Rewrite,
     steps::transpose},
    {{"storage", "storage TEMPORARY register|shared|heap [pad=N] [swizzle=N]",
      "Choose where a temporary lives."},
     Effect::Mark,
     steps::storage},
    {{"unroll", "unroll LOOP [FACTOR]", "Unroll a loop, wholly or by a factor."},
     Effect::Mark,
     steps::unroll},
    {{"vectorize", "vectorize LOOP [LANES]", "Run neighbouring iterations in the lanes of a vector."},
     Effect::Mark,
     steps::vectorize},
    {{"parallel", "parallel LOOP... [dynamic]", "Share the iterations among threads."},
     Effect::Mark,
     steps::parallel},
    {{"grid", "grid LOOP... [group=N] [persistent] [descending]", "Give each iteration a GPU block."},
     Effect::Mark,
     steps::grid},
    {{"bind", "bind LOOP...", "Give each iteration a thread of the block; the last loop varies fastest."},
     Effect::Mark,
     steps::bind},
    {{"atomic", "atomic STATEMENT", "Let threads make an update to the same element at the same time."},
     Effect::Mark,
     steps::atomic},
    {{"stream", "stream STATEMENT...", "Store past the caches."}, Effect::Mark, steps::stream},
    {{"prefetch", "prefetch ARRAY at LOOP [distance=N]",
      "Ask the cache for the elements of this or a later iteration."},
     Effect::Mark,
     steps::prefetch},
    {{"ring", "ring TEMPORARY... DEPTH", "Fill a staged copy DEPTH - 1 iterations before it is used."},
     Effect::Mark,
     steps::ring},
    {{"speculate", "speculate STATEMENT", "Compute a temporary even where its conditions fail."},
     Effect::Rewrite,
     steps::speculate},
    {{"narrow", "narrow TEMPORARY f16|bf16", "Round an operand to the 16-bit type of its fellow."},
     Effect::Rewrite,
     steps::narrow},
    {{"split_operands", "split_operands STATEMENT",
      "Take an f32 product as three products of scaled f16 parts."},
     Effect::Rewrite,
     steps::split_operands},
    {{"tensorize", "tensorize STATEMENT ATOM [row_warps=N] [column_warps=N]",
      "Run a product's three innermost loops on tensor cores."},
     Effect::Mark,
     steps::tensorize},
    {{"tma", "tma TEMPORARY...", "Let the tensor memory accelerator fill or empty a staged copy."},
     Effect::Mark,
     steps::tma},
    {{"role", "role load TEMPORARY... [registers=N]",
      "Leave the filling of staged copies to warps that do nothing else."},
     Effect::Mark,
     steps::role},
    {{"cluster", "cluster LOOP...",
      "Run these innermost loops of a grid together, sharing their common loads."},
     Effect::Mark,
     steps::cluster},
    {{"lag", "lag STATEMENT after STATEMENT", "Run a loop's last statement one iteration late."},
     Effect::Mark,
     steps::lag},
    {{"turns", "turns STATEMENT...", "Let the warp groups start these products one after another."},
     Effect::Mark,
     steps::turns},
});

const Entry* entry_named(std::string_view name) {
  return std::ranges::find_if(kSteps, [&](const Entry& known) { return known.help.name == name; });
}

void apply_step(Program& program, const Step& step) {
  const std::string name = step.words.empty() ? "" : step.words.front();
  const bool stages_rule = name == "stage" && step.words.size() > 1 &&
                           contains(rules_in(program), step.words[1]) &&
                           !program.temporaries.contains(step.words[1]);
  const Entry* entry = entry_named(stages_rule ? "precompute" : name);
  if (entry == kSteps.end()) {
    std::vector<std::string> names;
    names.reserve(kSteps.size());
    for (const Entry& known : kSteps) names.emplace_back(known.help.name);
    const std::string near = did_you_mean(name, names);
    refuse(fmt::format("there is no step `{}`", name),
           near.empty() ? "The steps are " + listing(names, "and") : near.substr(1));
  }
  StepArguments arguments(program, step, entry->help.usage);
  if (entry->effect != Effect::Interface) regroup_updates(program.body);
  const Body before = entry->effect != Effect::Mark ? program.body : Body{};
  entry->apply(program, arguments);
  arguments.finish();
  if (entry->effect != Effect::Mark) recheck_marks(program, before);
}

// Applies steps for as long as each stays within one section of the program, and counts them.
size_t apply_in_sections(Program& program, std::span<const Step> steps) {
  if (steps.size() < 2 || !is_worth_cutting(program) || changes_interface(steps.front())) return 0;
  regroup_updates(program.body);
  Sections sections(std::move(program));
  size_t count = 0;
  while (count < steps.size() && !changes_interface(steps[count]) && sections.apply(steps[count])) ++count;
  program = std::move(sections).join();
  return count;
}

}  // namespace

std::variant<Program, Refusal> try_schedule(Program program, const Schedule& schedule) {
  for (size_t done = 0;;) {
    done += apply_in_sections(program, std::span(schedule).subspan(done));
    if (done == schedule.size()) return program;
    const Step& step = schedule[done];
    const int number = static_cast<int>(++done);
    try {
      apply_step(program, step);
    } catch (const Refused& refused) {
      return Refusal{number, step, refused.reason, refused.remedy};
    } catch (const Error& limit) {
      return Refusal{number, step, limit.what(), "Try smaller or fewer tiles"};
    }
  }
}

Program apply_schedule(Program program, const Schedule& schedule, const Source* source) {
  auto result = try_schedule(std::move(program), schedule);
  if (const auto* refusal = std::get_if<Refusal>(&result)) throw RefusedStep(*refusal, source);
  return std::get<Program>(std::move(result));
}

bool changes_interface(const Step& step) {
  const Entry* entry = entry_named(step.words.empty() ? "" : step.words.front());
  return entry != kSteps.end() && entry->effect == Effect::Interface;
}

Program with_interface_of(Program program, const Schedule& schedule, const Source* source) {
  for (size_t index = 0; index < schedule.size(); ++index) {
    if (!changes_interface(schedule[index])) continue;
    auto result = try_schedule(std::move(program), {schedule[index]});
    if (auto* refusal = std::get_if<Refusal>(&result)) {
      refusal->number += static_cast<int>(index);
      throw RefusedStep(*refusal, source);
    }
    program = std::get<Program>(std::move(result));
  }
  return program;
}

std::vector<StepHelp> step_help() {
  std::vector<StepHelp> help;
  help.reserve(kSteps.size());
  for (const Entry& entry : kSteps) help.push_back(entry.help);
  return help;
}

}  // namespace tw
