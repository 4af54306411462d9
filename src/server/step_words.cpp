#include "server/step_words.h"

#include <algorithm>
#include <array>

#include "server/advice.h"

namespace tw::server {
namespace {

struct Wording {
  std::string_view step;
  std::string_view title;
  std::string_view gain;  // follows the step's summary
};

constexpr auto kWordings = std::to_array<Wording>({
    {"split", "Cut into tiles", "A tile can then stay in a cache, in registers or in a block."},
    {"reorder", "Change the order of loops", "The innermost should walk through memory in order."},
    {"vectorize", "Use vector instructions", "It pays where they touch neighbouring elements."},
    {"parallel", "Run in parallel", ""},
    {"grid", "Spread over blocks", ""},
    {"bind", "Spread over a block's threads", ""},
    {kPaddingKind, "Pad the rows",
     "Leave unused elements after each row, so that a column lies in different banks."},
    {"stage", "Copy into faster memory", "It pays where they are used many times."},
    {"unroll", "Unroll", "That saves branches, and lets small arrays live in registers."},
    {"storage", "Move to another memory", ""},
    {"ring", "Load ahead", "Loads then overlap with arithmetic."},
    {"rfactor", "Keep partial results", "Lanes or threads can then share one sum."},
    {"tensorize", "Use tensor cores", ""},
    {"prefetch", "Prefetch", ""},
    {"fuse", "Merge loops", "What one writes, the next then finds in the cache."},
    {"fission", "Part a loop's statements", "Each can then be scheduled by itself."},
    {"collapse", "Run nested loops as one", ""},
    {"compute_at", "Compute where it is needed", ""},
    {"sink", "Finish results early", ""},
    {"inline", "Compute it in place", ""},
    {"extract", "Compute a part beforehand", ""},
    {"precompute", "Tabulate a rule", ""},
    {"reuse", "Keep an earlier result", ""},
    {"online", "Take a softmax in one pass", ""},
    {"trim", "Skip masked tiles", ""},
    {"factor", "Take factors out of the sum", ""},
    {"fold_scale", "Fold the scale into exp", ""},
    {"hoist", "Move a sum outward", ""},
    {"collect", "Sum first, update once", ""},
    {"atomic", "Update atomically", ""},
    {"privatize", "Update a private copy", ""},
    {"transpose", "Transpose", ""},
    {"stream", "Bypass the caches", "It pays for results that are not read again soon."},
    {"narrow", "Round to 16 bits", ""},
    {"split_operands", "Split f32 for tensor cores", ""},
    {"tma", "Copy by TMA", ""},
    {"role", "Dedicate warps to loading", ""},
    {"cluster", "Cluster the blocks", ""},
    {"lag", "Run an iteration late", ""},
    {"turns", "Take turns", ""},
    {"speculate", "Compute unconditionally", ""},
    {"skew", "Skew", ""},
    {"reverse", "Run backwards", ""},
});

}  // namespace

StepWords words_for(const std::string& step) {
  const auto* wording = std::ranges::find(kWordings, step, &Wording::step);
  StepWords words{.title = step, .rank = static_cast<int>(wording - kWordings.begin())};
  for (const StepHelp& help : step_help()) {
    if (help.name == step) words.explanation = help.summary;
  }
  if (wording == kWordings.end()) return words;
  words.title = wording->title;
  if (!words.explanation.empty() && !wording->gain.empty()) words.explanation += ' ';
  words.explanation += wording->gain;
  return words;
}

}  // namespace tw::server
