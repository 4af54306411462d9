#include "recipes/softmax.h"

#include <array>

#include "analysis/footprint.h"
#include "ir/reductions.h"
#include "recipes/attention.h"
#include "recipes/fusion.h"
#include "recipes/plain.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// A shorter row stays in the nearest cache between two passes.
constexpr int64_t kLeastKeysOfOnePass = 2048;
constexpr int64_t kKeysOfACpuTile = 1024;
// A thread reads a sector of memory at a time, and its neighbours the next ones.
constexpr int64_t kKeysOfAGpuThread = 8;
constexpr int64_t kThreadsOfARow = 128;
constexpr int64_t kVectorsInFlight = 4;
constexpr std::array kKnobsOfRows{"block_threads", "keep_row", "row_threads", "thread_items", "vector"};

bool has_exponential(const Program& program) {
  bool found = false;
  for (const Site& site : sites_in(program.body)) {
    visit(site.statement->value, [&](const Expr& node) {
      found = found ||
              (node->op == Op::Call && (node->function == Function::Exp || node->function == Function::Exp2));
    });
  }
  return found;
}

// Each thread of a row's block takes a piece.
void share_row_in_block(Scheduler& scheduler, const std::string& sum, size_t depth) {
  const std::vector<std::string> loops = names_of(scheduler.site(sum).loops);
  scheduler.add("grid {}",
                scheduler.references(sum, {loops.begin(), loops.begin() + static_cast<ptrdiff_t>(depth)}));
  scheduler.add("bind {}", loops[depth]);
  scheduler.add("unroll {}", loops.back());
}

// The threads load their keys as vectors, and merge their pieces together.
void speed_up_pieces(Scheduler& scheduler, const std::string& sum, size_t depth, int64_t threads) {
  for (const Path& path : LoopView(scheduler, {sum, depth}).children()) {
    for (const Path& keys : LoopView(scheduler, path).children()) {
      const LoopView view(scheduler, keys);
      const auto reads_memory = [](const Site& site) {
        return std::ranges::any_of(
            loads_of(site), [&](const Expr& cell) { return scope_depth(cell->name, site.loops) == 0; });
      };
      const int64_t lanes = aligned_lanes(scheduler, view);
      if (lanes > 1 && std::ranges::any_of(view.sites(), reads_memory))
        scheduler.try_add("vectorize {} {}", view.reference(), lanes);
    }
  }
  for (const Path& path : LoopView(scheduler, {sum, depth - 1}).children()) {
    const LoopView view(scheduler, path);
    if (view.loop().marks.mapping == Mapping::Sequential && constant_extent(view.loop()) == threads)
      scheduler.add("bind {}", view.reference());
  }
}

// The same threads share a later pass.
void share_pass(Scheduler& scheduler, const Path& pass, int64_t threads) {
  const LoopView view(scheduler, pass);
  const std::string name = view.loop().name;
  const int64_t lanes = aligned_lanes(scheduler, view);
  if (view.freedom() != Freedom::Independent || !view.children().empty()) Scheduler::abandon("");
  const std::vector<std::string> parts =
      scheduler.split(pass.statement, name, {kVectorsInFlight * threads * lanes, threads * lanes, lanes},
                      {name + "_round", name + "_turn", name + "_thread", name + "_lane"});
  scheduler.add("unroll {}", scheduler.reference(pass.statement, parts[1]));
  scheduler.add("bind {}", scheduler.reference(pass.statement, parts[2]));
  const std::string lane = scheduler.reference(pass.statement, parts[3]);
  if (lanes == 1 || !scheduler.try_add("vectorize {}", lane)) scheduler.add("unroll {}", lane);
}

// Otherwise the plain recipe does better, which keeps rows at hand, goes across columns, and has the knobs.
bool suits_two_passes(const Scheduler& scheduler, const Path& row, int64_t keys) {
  const auto is_given = [&](const char* knob) { return scheduler.given(knob, 0).has_value(); };
  if (!scheduler.target().is_gpu || std::ranges::any_of(kKnobsOfRows, is_given)) return false;
  for (const Path& pass : LoopView(scheduler, row).children()) {
    const LoopView view(scheduler, pass);
    if (view.strides().other > 0) return false;
    for (const Site& site : view.sites()) {
      for (const Expr& cell : loads_of(site)) {
        if (scheduler.program().argument(cell->name) != nullptr && mentions(cell, view.loop().name) &&
            keys <= plain::longest_kept_row(scheduler.target().gpu, cell->type))
          return false;
      }
    }
  }
  return keys > plain::longest_kept_row(scheduler.target().gpu, Type::F64);
}

// A row that has to be written out, and is too long to keep, is read twice and not three times.
void schedule_two_passes(Scheduler& scheduler, const std::string& maximum, size_t depth) {
  scheduler.knob("fused", 1);
  inline_local_arrays(scheduler, {maximum, depth - 1});
  const std::string first_sum = prepare_softmax(scheduler, maximum).sums.front().statement;
  const int64_t threads = power_of_two_below(scheduler.target().gpu.threads_per_block);
  const std::vector<Path> passes =
      merge_passes(scheduler, maximum, fmt::format("{} pieces={}", kKeysOfAGpuThread, threads));
  scheduler.try_add("trim {}", names_of(scheduler.site(first_sum).loops)[depth + 1]);
  share_row_in_block(scheduler, first_sum, depth);
  speed_up_pieces(scheduler, first_sum, depth, threads);
  for (const Path& pass : passes) share_pass(scheduler, pass, threads);
  scheduler.require_lowerable(maximum);
  scheduler.note(
      fmt::format("{}: a maximum and the sums of its exponentials in one pass, and the row in another; a "
                  "block for each row.",
                  maximum));
}

void schedule_one_pass(Scheduler& scheduler, const std::string& maximum) {
  const Softmax softmax = prepare_softmax(scheduler, maximum);
  const Site site = scheduler.site(maximum);
  const Target& target = scheduler.target();
  double rows = 1;
  for (const Loop* loop : slice(site.loops, 0, softmax.depth)) {
    rows *= static_cast<double>(scheduler.likely_extent(site, loop->name));
    if (LoopView(scheduler, {maximum, *site.depth_of(loop->name)}).freedom() != Freedom::Independent)
      Scheduler::abandon("");
  }
  const auto is_scalar = [](const WeightedSum& sum) {
    return sum.axes.empty() && !has_reduction(sum.others.expr());
  };
  const auto writes_row = [&](const Site& beside) {
    return scheduler.program().argument(beside.statement->array) != nullptr &&
           !beside.statement->is_reduction() && beside.loops.size() > softmax.depth;
  };
  const int64_t keys = scheduler.likely_extent(site, site.loops.back()->name);
  if (has_reduction(softmax.score.value) || !std::ranges::all_of(softmax.sums, is_scalar) ||
      keys < kLeastKeysOfOnePass || rows < (target.is_gpu ? target.gpu.multiprocessors : target.threads)) {
    Scheduler::abandon("");
  }
  if (std::ranges::any_of(sites_beside(scheduler, maximum), writes_row)) {
    if (!suits_two_passes(scheduler, {maximum, softmax.depth - 1}, keys)) Scheduler::abandon("");
    schedule_two_passes(scheduler, maximum, softmax.depth);
    return;
  }
  const std::string first_sum = softmax.sums.front().statement;
  take_one_pass(scheduler, maximum,
                target.is_gpu ? fmt::format("{} pieces={}", kKeysOfAGpuThread, kThreadsOfARow)
                              : std::to_string(kKeysOfACpuTile));
  const std::vector<std::string> loops = names_of(scheduler.site(first_sum).loops);
  scheduler.try_add("trim {}", loops[loops.size() - 2]);
  std::string mapping = "a block for each row, whose threads take pieces";
  if (target.is_gpu) {
    share_row_in_block(scheduler, first_sum, softmax.depth);
  } else {
    for (const WeightedSum& sum : softmax.sums)
      scheduler.try_add("collect {0} over {0}.{1}", sum.statement, loops.back());
    mapping = schedule_plainly(scheduler, {maximum, 0});
  }
  scheduler.note(
      fmt::format("{}: a maximum and the sums of its exponentials in one pass; {}.", maximum, mapping));
}

void schedule_softmax(Scheduler& scheduler, const std::string& maximum, std::set<std::string>& done) {
  if (scheduler.given("fused", 0) == 0) {
    scheduler.knob("fused", 0, 0);
    return;
  }
  bool is_attention = false;
  const auto abandoned = scheduler.attempt([&] {
    const AttentionPattern pattern = prepare_attention(scheduler, maximum);
    is_attention = true;
    scheduler.knob("fused", 1);
    for (const Dimension& features : concat(pattern.depth, pattern.columns))
      scheduler.wish_known(features.loop);
    const AttentionNest nest =
        (scheduler.target().is_gpu ? schedule_gpu_attention : schedule_cpu_attention)(scheduler, pattern);
    scheduler.note(describe(pattern, nest));
    for (const std::string& id : concat(concat({nest.values.statement}, nest.merge), nest.preparations)) {
      for (const Site& site : sites_beside(scheduler, id)) done.insert(site.statement->id);
    }
  });
  if (!abandoned) return;
  if (is_attention && scheduler.has_given_knobs()) fail("the knobs do not suit {}: {}", maximum, *abandoned);
  if (!abandoned->empty())
    scheduler.note(fmt::format("{}: not scheduled as attention, since {}.", maximum, *abandoned));
  scheduler.attempt([&] {
    schedule_one_pass(scheduler, maximum);
    for (const Site& site : sites_beside(scheduler, maximum)) done.insert(site.statement->id);
  });
}

}  // namespace

std::set<std::string> schedule_softmaxes(Scheduler& scheduler) {
  std::set<std::string> done;
  if (!has_exponential(scheduler.program())) return done;
  std::vector<std::string> maxima;
  for (const Site& site : sites_in(scheduler.program().body)) {
    const Statement& statement = *site.statement;
    if (statement.reducer == Reducer::Max && statement.reduced.size() == 1 && reduction_depth(site) > 0)
      maxima.push_back(statement.id);
  }
  for (const std::string& id : maxima) {
    const bool is_left = statement_ids(scheduler.program()).contains(id) && !done.contains(id);
    if (is_left && scheduler.site(id).statement->is_reduction()) schedule_softmax(scheduler, id, done);
  }
  return done;
}

}  // namespace tw
