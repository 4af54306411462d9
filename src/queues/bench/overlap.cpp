#include "queues/bench/overlap.h"

#include <utility>

#include "measure/stopwatch.h"

namespace tw::queues::bench {
namespace {

/// Processes take turns if they meet this much less than chance would have them.
constexpr double kMeetingShare = 0.1;

struct OwnedRun {
  Run run;
  int process = 0;
};

struct Cell {
  int clients = 0;
  int processes = 0;
  int last_process = -1;
};

/// The processes at once, if each executed for these shares of the time with no regard for the others.
double at_once_by_chance(const std::map<int, double>& shares) {
  double sum = 0;
  double idle = 1;
  for (const auto& [process, share] : shares) {
    sum += share;
    idle *= 1 - share;
  }
  return sum / (1 - idle);
}

/// The first turn and the last are cut short by the window, and do not count.
void time_turns(std::vector<OwnedRun> runs, double cell_seconds, Overlap& overlap) {
  std::ranges::stable_sort(runs, {}, [](const OwnedRun& owned) { return owned.run.begin; });
  const auto seconds = [&](int64_t cells) {
    return static_cast<double>(std::max<int64_t>(cells, 0)) * cell_seconds;
  };
  std::vector<double> turns;
  std::vector<double> handovers;
  OwnedRun turn = runs.front();
  for (const OwnedRun& next : runs) {
    if (next.process == turn.process) {
      turn.run.end = std::max(turn.run.end, next.run.end);
      continue;
    }
    if (!handovers.empty()) turns.push_back(seconds(turn.run.end - turn.run.begin));
    handovers.push_back(seconds(next.run.begin - turn.run.end));
    turn = next;
  }
  if (turns.empty()) return;
  overlap.turn = quantile(turns, 0.5);
  overlap.handover = quantile(handovers, 0.5);
}

}  // namespace

std::optional<Overlap> overlap_of(const std::vector<std::vector<Run>>& runs,
                                  const std::vector<int>& process_of, const Run& window,
                                  double cell_seconds) {
  std::vector<OwnedRun> inside;
  for (size_t client = 0; client < runs.size(); ++client) {
    for (const Run& run : runs[client]) {
      const Run part{std::max(run.begin, window.begin), std::min(run.end, window.end)};
      if (part.begin <= part.end) inside.push_back({part, process_of[client]});
    }
  }
  std::vector<Cell> cells(window.end - window.begin);
  const double cell_share = 1 / static_cast<double>(cells.size());
  std::map<int, double> shares;
  for (const auto& [run, process] : inside) {
    for (int64_t at = run.begin; at < run.end; ++at) {
      Cell& cell = cells[at - window.begin];
      ++cell.clients;
      if (std::exchange(cell.last_process, process) == process) continue;
      ++cell.processes;
      shares[process] += cell_share;
    }
  }
  double busy = 0;
  double clients = 0;
  double processes = 0;
  for (const Cell& cell : cells) {
    busy += cell.clients > 0 ? 1 : 0;
    clients += cell.clients;
    processes += cell.processes;
  }
  if (busy == 0) return std::nullopt;
  Overlap overlap{busy * cell_share, clients / busy, processes / busy};
  if (overlap.processes_at_once - 1 <= kMeetingShare * (at_once_by_chance(shares) - 1))
    time_turns(std::move(inside), cell_seconds, overlap);
  return overlap;
}

}  // namespace tw::queues::bench
