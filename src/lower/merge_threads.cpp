// Reductions over loops that are bound to threads. Each thread reduces its own terms, and then they merge:
//
//   for lane in 0..128 @thread               for lane @thread: for k: own = sum(k, ..)
//     for k                           to     own += shuffle(own, 16), and so on down to 1
//       t = sum((lane,k), ..)                for lane @thread: cells[lane // 32] = own where lane % 32 == 0
//                                            own = sum(w, cells[w])
//                                            t = own
//
// Every thread ends up with the result, and the order of the merge is fixed, so results repeat bit for bit.
// What shuffles cannot do goes through shared memory, where `place_barriers` will see it.
#include <bit>
#include <numeric>

#include "ir/reductions.h"
#include "lower/kernels.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

// Every thread reads this many cells at most, before another round through shared memory is cheaper.
constexpr int64_t kMostCellsOfARound = 32;

class Merger {
 public:
  Merger(Context& context, const Site& site, std::set<std::string>& names, std::set<std::string>& ids)
      : context_(context),
        program_(context.program),
        reduction_(*site.statement),
        depth_(reduction_depth(site)),
        place_(place_of(program_, {reduction_.id, depth_})),
        names_(names),
        ids_(ids),
        own_(load(new_name(reduction_.id + "_own"), reduction_.value->type, {})),
        block_threads_(bound_threads(
            **std::ranges::find_if(site.loops, [](const Loop* loop) { return is_shared_out(*loop); }))),
        is_in_threads_(!thread_loops(slice(site.loops, 0, depth_)).empty()),
        can_shuffle_(can_shuffle(site)) {
    for (const Loop* loop : thread_loops(slice(site.loops, depth_))) {
      digits_.push_back({.name = loop->name,
                         .begin = integer(0),
                         .end = integer(constant_extent(*loop).value_or(1)),
                         .marks = {.mapping = Mapping::Thread,
                                   .thread_stride = loop->marks.thread_stride,
                                   .thread_count = loop->marks.thread_count}});
    }
  }

  void run() {
    add_local(own_->name, {.type = own_->type, .memory = Memory::Register});
    context_.tiles.emplace(own_->name, 1);
    for (const Loop& digit : digits_) {
      const int64_t extent = digit.end->integer;
      for (int64_t merged = merge_by_shuffles(digit); merged < extent;)
        merged *= merge_through_memory(digit, merged);
    }
    if (!is_in_threads_ && digits_.front().marks.thread_count < block_threads_) tell_other_threads();
    add({}, {.array = reduction_.array,
             .subscripts = reduction_.subscripts,
             .value = own_,
             .conditions = reduction_.conditions});

    // A thread with no cell to write still takes part in the merge.
    Statement& statement = statement_of(program_, reduction_.id);
    statement.array = own_->name;
    statement.subscripts.clear();
    statement.term_conditions = concat(std::move(statement.conditions), statement.term_conditions);
    statement.conditions.clear();
    for (auto node = merge_.rbegin(); node != merge_.rend(); ++node) place_.insert_after(std::move(*node));
  }

 private:
  std::string new_name(const std::string& wanted) { return *names_.insert(fresh_name(wanted, names_)).first; }

  void add_local(const std::string& name, Temporary temporary) {
    if (temporary.memory == Memory::Shared) context_.merge_cells.insert(name);
    add_temporary(program_, name, std::move(temporary), place_.parent);
  }

  void add(const Nest& loops, Statement statement) {
    statement.id = *ids_.insert(fresh_name(reduction_.id + "_merge", ids_)).first;
    statement.origin = reduction_.origin;
    merge_.push_back(wrap(loops, std::move(statement)));
  }

  // All threads of a warp have to come to a shuffle together.
  [[nodiscard]] bool can_shuffle(const Site& site) const {
    const GpuMachine& machine = context_.target.gpu;
    const Nest outer = slice(site.loops, 0, depth_);
    const Expr bounds = conjunction(bounds_of(outer));
    const auto differs_by_thread = [&](const Loop* loop) {
      return mentions(less(loop->begin, loop->end), thread_loops(outer));
    };

    return machine.has_shuffle && bytes_of(reduction_.value->type) >= 4 &&
           block_threads_ % machine.warp_size == 0 && loads_in(bounds).empty() &&
           std::ranges::none_of(outer, differs_by_thread);
  }

  // Gives the number of neighbours along the digit that have merged.
  int64_t merge_by_shuffles(const Loop& digit) {
    const int64_t warp = context_.target.gpu.warp_size;
    const int64_t stride = digit.marks.thread_stride;
    if (!can_shuffle_ || warp % stride != 0 || digit.marks.thread_count % warp != 0) return 1;
    const int64_t neighbours = std::gcd(digit.end->integer, warp / stride);
    for (int64_t distance = neighbours / 2; distance > 0; distance /= 2) {
      add({}, {.array = own_->name,
               .value = combine(reduction_.reducer, own_, shuffle(own_, integer(distance * stride)))});
    }
    return neighbours;
  }

  // Runs of `merged` neighbours agree already. Gives how many of those runs this round joins.
  int64_t merge_through_memory(const Loop& digit, int64_t merged) {
    const int64_t runs = digit.end->integer / merged;
    int64_t joined = std::min(runs, kMostCellsOfARound);
    while (runs % joined != 0) --joined;
    // The lanes of a warp can share the cells, which saves a round.
    const int64_t warp = context_.target.gpu.warp_size;
    const bool by_lanes =
        joined < runs && can_shuffle_ && digit.marks.thread_stride == 1 && merged == warp && runs % warp == 0;
    if (joined == 1 || by_lanes) joined = runs;

    Nest threads;
    std::vector<Expr> shape;
    std::vector<Expr> others;
    for (const Loop& loop : digits_) {
      threads.push_back(&loop);
      if (&loop == &digit) continue;
      shape.push_back(loop.end);
      others.push_back(var(loop.name));
    }
    const std::string cells = new_name(reduction_.id + "_shared");
    add_local(cells, {.type = own_->type, .shape = concat(shape, {integer(runs)}), .memory = Memory::Shared});
    const Expr number = var(digit.name);
    add(threads, {.array = cells,
                  .subscripts = concat(others, {simplify(floor_div(number, merged))}),
                  .value = own_,
                  .conditions = tidy_conditions({equal(floor_mod(number, merged), integer(0))})});

    const Loop run{.name = new_name(digit.name + "_run"),
                   .begin = integer(0),
                   .end = integer(by_lanes ? joined / warp : joined),
                   .marks = {.unroll = Marks::kWhole}};
    const Expr cell =
        by_lanes ? var(run.name) * warp + floor_mod(number, warp)
                 : simplify(floor_div(number, merged * joined) * joined + var(run.name), ranges_of(threads));
    add(concat(threads, {&run}), {.array = own_->name,
                                  .value = load(cells, own_->type, concat(others, {cell})),
                                  .reducer = reduction_.reducer,
                                  .reduced = {run.name}});
    if (by_lanes) merge_by_shuffles(digit);
    return joined;
  }

  // Another nest of the block has more threads, which go on with the result too.
  void tell_other_threads() {
    const std::string cell = new_name(reduction_.id + "_result");
    add_local(cell, {.type = own_->type, .memory = Memory::Shared});
    add({}, {.array = cell, .value = own_});
    add({}, {.array = own_->name, .value = load(cell, own_->type, {})});
  }

  Context& context_;
  Program& program_;
  const Statement reduction_;
  const size_t depth_;
  const Place place_;  // of the outermost reduced loop
  std::set<std::string>& names_;
  std::set<std::string>& ids_;
  const Expr own_;
  const int64_t block_threads_;
  const bool is_in_threads_;  // bound loops around it leave out the threads that have no part in it
  const bool can_shuffle_;
  std::vector<Loop> digits_;  // the bound loops that it reduces over
  Body merge_;
};

}  // namespace

void merge_threads(Context& context) {
  std::vector<std::string> merged;
  for (const Site& site : sites_in(context.program.body)) {
    if (site.statement->is_reduction() && !thread_loops(slice(site.loops, reduction_depth(site))).empty() &&
        can_merge_threads(site))
      merged.push_back(site.statement->id);
  }
  if (merged.empty()) return;
  std::set<std::string> names = names_in(context.program);
  std::set<std::string> ids = statement_ids(context.program);
  for (const std::string& id : merged) Merger(context, site_of(context.program, id), names, ids).run();
}

}  // namespace tw::lowering
