#include "server/coach.h"

#include "analysis/contraction.h"
#include "session/variant.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"
#include "tune/offers.h"

namespace tw::server {
namespace {

constexpr size_t kMostCoachedStatements = 8;
constexpr int64_t kLongestAdvisedUnrolling = 16;

/// Legal steps of these kinds can still ask for more memory than there is, or for memory that others need.
constexpr std::array kPlacingKinds{"stage", "storage", "ring", kPaddingKind};

bool is_worth_unrolling(const Loop* loop) {
  const Marks& marks = loop->marks;
  const int64_t length = constant_extent(*loop).value_or(0);
  return marks.unroll == 1 && marks.lanes <= 1 && marks.mapping == Mapping::Sequential && length > 1 &&
         length <= kLongestAdvisedUnrolling;
}

bool fits_target(const Program& program, const Target& target) {
  try {
    lower(make_variant({.program = program}, target));
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Coach::Coach(const Program& program, const Target& target, const Site& site, std::vector<Advice>& given)
    : program_(program),
      target_(target),
      site_(site),
      given_(given),
      scheduler_(program, target, {}, no_knobs_) {}

int64_t Coach::extent(const Loop* loop) const {
  return scheduler_.likely_extent(site_, loop->name);
}

double Coach::volume(const Nest& loops) const {
  double product = 1;
  for (const Loop* loop : loops) product *= static_cast<double>(extent(loop));
  return product;
}

bool Coach::is_reduced(const Loop* loop) const {
  return contains(statement().reduced, loop->name);
}

Nest Coach::mapped_to(Mapping mapping) const {
  Nest found = loops();
  std::erase_if(found, [&](const Loop* loop) { return loop->marks.mapping != mapping; });
  return found;
}

Memory Coach::memory_of(const std::string& array) const {
  return program_.temporaries.contains(array) ? program_.temporaries.at(array).memory : Memory::Automatic;
}

Nest Coach::tile() const {
  const auto last =
      std::find_if(loops().rbegin(), loops().rend(), [&](const Loop* loop) { return is_reduced(loop); });
  return last == loops().rend() ? Nest{} : Nest(last.base(), loops().end());
}

std::optional<Roles> Coach::roles() const {
  const bool is_marked = std::ranges::any_of(loops(), [](const Loop* loop) {
    return loop->marks.lanes > 1 || loop->marks.unroll != 1 || loop->marks.mapping == Mapping::Thread;
  });
  if (is_marked || statement().tensorized || memory_of(statement().array) == Memory::Register)
    return std::nullopt;
  const std::optional<Contraction> contraction = as_contraction(site_);
  if (!contraction) return std::nullopt;
  const auto loops_of = [&](const std::vector<Axis>& axes) {
    Nest found;
    for (const Axis& axis : axes) found.push_back(loops()[*site_.depth_of(axis.loop)]);
    return found;
  };
  return Roles{loops_of(contraction->batch), loops_of(contraction->rows), loops_of(contraction->columns),
               loops_of(contraction->depth)};
}

std::string Coach::refer(const Nest& loops) const {
  return scheduler_.references(statement().id, names_of(loops));
}

std::string Coach::unused_name(const std::string& wanted) const {
  return scheduler_.unused_name(wanted);
}

bool Coach::propose(const std::string& kind, const std::string& steps, const std::string& reason,
                    const std::vector<std::string>& names) {
  Schedule schedule = parse_schedule(Source("advice", steps));
  const auto is_the_same = [&](const Advice& other) { return to_string(other.steps) == to_string(schedule); };
  if (std::ranges::any_of(given_, is_the_same)) return true;
  const std::variant<Program, Refusal> result = tune::try_steps(program_, schedule);
  const auto* after = std::get_if<Program>(&result);
  if (after == nullptr || (contains(kPlacingKinds, kind) && !fits_target(*after, target_))) return false;
  given_.push_back({kind, std::move(schedule), reason, statement().id, names});
  return true;
}

bool Coach::propose_split(const Loop* loop, const std::vector<int64_t>& sizes, const std::string& reason) {
  Scheduler trial = scheduler_;
  if (trial.attempt([&] { trial.split(statement().id, loop->name, sizes); })) return false;
  return propose("split", to_string(std::move(trial).finish().schedule), reason, {loop->name});
}

std::optional<DepthCut> Coach::cut_depth(const Nest& depth, int64_t terms, const std::string& reason) {
  constexpr int64_t kLeastWorthASplit = 4;
  size_t first = depth.size();
  while (first > 0 && volume(slice(depth, first - 1)) < static_cast<double>(2 * terms)) --first;
  const auto room = static_cast<int64_t>(static_cast<double>(terms) / volume(slice(depth, first)));
  if (first > 0 && room >= kLeastWorthASplit && propose_split(depth[first - 1], {room}, reason))
    return std::nullopt;
  return DepthCut{slice(depth, 0, first), slice(depth, first)};
}

bool Coach::propose_order(const Nest& order, const std::string& reason) {
  const Nest moved = slice(order, shared_depth(order, loops()));
  return moved.size() > 1 && propose("reorder", "reorder " + refer(moved), reason, names_of(moved));
}

void Coach::propose_unrolling(const Nest& loops, const std::string& reason) {
  std::vector<std::string> steps, names;
  for (const Loop* loop : loops) {
    if (!is_worth_unrolling(loop)) continue;
    steps.push_back("unroll " + refer({loop}));
    names.push_back(loop->name);
  }
  if (!steps.empty()) propose("unroll", join(steps, "\n"), reason, names);
}

void Coach::propose_binding_of_readers() {
  const std::vector<std::string> threads = names_of(mapped_to(Mapping::Thread));
  for (const Site& reader : sites_in(program_.body)) {
    if (reader.statement == site_.statement || !reads(reader, statement().array)) continue;
    const std::string& id = reader.statement->id;
    std::vector<std::string> bound, unrolled;
    for (const Loop* loop : slice(reader.loops, shared_depth(reader.loops, loops()))) {
      if (loop->marks.mapping != Mapping::Sequential) continue;
      if (contains(threads, loop->name)) {
        bound.push_back(loop->name);
      } else if (is_worth_unrolling(loop)) {
        unrolled.push_back("\nunroll " + scheduler_.reference(id, loop->name));
      }
    }
    if (bound.size() != threads.size()) continue;
    propose("bind", "bind " + scheduler_.references(id, threads) + join(unrolled, ""),
            fmt::format("Let each thread finish the elements that it has summed, so that {} can stay in its "
                        "registers.",
                        statement().array),
            concat(threads, {statement().array}));
  }
}

void Coach::propose_sums_in_registers(const Loop* at) {
  const std::string& array = statement().array;
  if (memory_of(array) == Memory::Register) return;
  const std::string reason = fmt::format(
      "Each term reads and writes {} in memory. Sum in registers, and store the tile once.", array);
  if (contains(at->locals, array)) {
    propose("storage", fmt::format("storage {} register", array), reason, {at->name, array});
  } else {
    propose("stage",
            fmt::format("stage {} at {} in {} as {} register", array, refer({at}), statement().id,
                        unused_name("sums")),
            reason, {at->name, array});
  }
}

std::vector<Advice> advise(const Program& program, const Target& target) {
  const Knobs no_knobs;
  const Scheduler scheduler(program, target, {}, no_knobs);
  const std::vector<Site> sites = sites_in(program.body);
  std::multimap<double, const Site*, std::greater<>> by_work;
  for (const Site& site : sites) {
    double work = 1;
    for (const Loop* loop : site.loops)
      work *= static_cast<double>(scheduler.likely_extent(site, loop->name));
    if (!site.loops.empty()) by_work.emplace(work, &site);
  }
  std::vector<Advice> given;
  size_t coached = 0;
  for (const auto& [work, site] : by_work) {
    if (++coached > kMostCoachedStatements) break;
    Coach coach(program, target, *site, given);
    (target.is_gpu ? advise_for_gpu : advise_for_cpu)(coach);
    // Marks on a lesser statement's loops would stand in the way of the tiling.
    if (!given.empty() && coach.roles()) break;
  }
  return given;
}

}  // namespace tw::server
