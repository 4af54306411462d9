#include "cli/tuning_text.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <iostream>

#include "support/files.h"
#include "support/text.h"

namespace tw::cli {
namespace {

constexpr const char* kClearLine = "\r\033[K";

std::string counted(int count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string describe_outcomes(const tune::Progress& progress) {
  std::vector<std::string> parts;
  for (const auto& [outcome, count] : progress.outcomes) {
    parts.push_back(fmt::format("{} {}", count, name_of(outcome)));
    std::ranges::replace(parts.back(), '_', ' ');
  }
  return parts.empty() ? "" : " (" + join(parts, ", ") + ")";
}

std::string describe_finalist(const tune::Finalist& finalist, const tune::Podium& podium) {
  std::string text = describe_time(finalist.timing);
  if (&finalist != &podium.recipe) text += fmt::format(", {:.2f}x the recipe", finalist.speedup);
  if (finalist.peer_ratio) text += fmt::format(", {:.2f}x {}", *finalist.peer_ratio, podium.peer.name);
  if (&finalist == &podium.recipe) return text;
  return text + fmt::format("; variant {}, by {}{}", finalist.variant.id, finalist.variant.proposer,
                            finalist.variant.source.empty() ? "" : "; tested only, not proved");
}

std::string describe_tuning_peer(const tune::Peer& peer) {
  if (peer.name.empty()) return peer.why_none.empty() ? "" : "no peer: " + peer.why_none + "\n";
  return fmt::format("peer:    {}, {}{}\n", describe_time({peer.samples}), peer.product,
                     peer.computes_the_same ? "" : " (a plain product of the same size)");
}

}  // namespace

ProgressLine::ProgressLine(double budget)
    : budget_(budget), is_terminal_(::isatty(STDERR_FILENO) != 0 && environment("TERM") != "dumb") {}

ProgressLine::~ProgressLine() {
  if (is_terminal_) std::cerr << kClearLine;
}

void ProgressLine::show(const tune::Progress& progress) {
  constexpr std::array kStages{"measuring the recipe", "searching", "timing the finalists"};
  if (progress.seconds < next_time_) return;
  next_time_ = progress.seconds + (is_terminal_ ? 0.2 : std::max(budget_ / 20, 2.0));
  std::string line =
      fmt::format("{:.0f}/{:.0f} s, {}: {}", progress.seconds, budget_,
                  kStages.at(static_cast<size_t>(progress.stage)), counted(progress.trials(), "trial"));
  if (progress.model_calls > 0) line += ", " + counted(progress.model_calls, "call");
  if (progress.best)
    line += fmt::format(", best {}, about {:.2f}x", with_unit(progress.best_seconds, "s"), progress.speedup);
  std::cerr << (is_terminal_ ? kClearLine + line : line + "\n");
}

std::string describe_tuning(const Job& job, const tune::Report& report, const std::filesystem::path& study) {
  const tune::Podium& podium = *report.podium;
  const tune::Progress& progress = report.progress;
  std::string text =
      fmt::format("{}\n{} in {:.1f} s{}", describe_run(job), counted(progress.trials(), "trial"),
                  progress.seconds, describe_outcomes(progress));
  if (progress.model_calls > 0)
    text += fmt::format(", from {} to the model", counted(progress.model_calls, "call"));
  if (report.trials_by_rank.size() > 1) text += fmt::format(", on {} ranks", report.trials_by_rank.size());
  if (report.earlier_trials > 0)
    text += fmt::format(", after {}", counted(report.earlier_trials, "earlier one"));
  text += "\nwinner:  " + describe_finalist(podium.winner, podium) + "\n";
  if (podium.champion && podium.champion->variant.id != podium.winner.variant.id)
    text += "best proposal: " + describe_finalist(*podium.champion, podium) + "\n";
  text += "recipe:  " + describe_finalist(podium.recipe, podium) + "\n" + describe_tuning_peer(podium.peer);
  text += "study:   " + study.string() + "\n";
  if (report.remembered) text += "`auto` now uses the winner for these sizes on this machine.\n";
  const store::Variant& winner = podium.winner.variant;
  if (!winner.knobs.empty()) text += "knobs: " + winner.knobs + "\n";
  return as_comment(text) + winner.schedule;
}

std::string describe_rewritten(const Job& job, const tune::Finalist& champion) {
  return as_comment(fmt::format("{}\nWritten by {}. Tested only, at these sizes: nothing about it is proved.",
                                describe(job), champion.variant.proposer),
                    "//") +
         "\n" + champion.variant.source;
}

}  // namespace tw::cli
