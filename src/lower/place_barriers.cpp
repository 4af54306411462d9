// Puts a barrier wherever two threads of a block could touch one cell with no barrier between, one writing.
//
// Each body is read in order, remembering the statements since the last barrier; a node that conflicts with
// them gets one. A sequential loop then checks its end against its start. The solver is asked whether the two
// accesses can come from different threads, so a thread that reads back its own element waits for nobody.
// A loop with a ring has a barrier in each iteration already, which covers its rings. Buffers that roles or
// TMA hand over have waits of their own.
#include <deque>

#include "analysis/conflicts.h"
#include "lower/allocate_shared.h"
#include "lower/kernels.h"
#include "lower/tensor_kernels.h"
#include "support/algorithm.h"
#include "support/error.h"

namespace tw::lowering {
namespace {

// The statements that can run before the first barrier of some code, and after its last.
struct Exposed {
  std::vector<Site> head;
  std::vector<Site> tail;
  bool always_waits = false;
  bool may_wait = false;
};

class Placer {
 public:
  explicit Placer(Context& context) : context_(context) {}

  Exposed place_in(const Loop& loop, const Nest& outer) {
    const Nest inner = concat(outer, {&loop});
    const bool ringed = has_shared_ring(context_, loop);
    const size_t covered_before = covered_.size();
    for (const std::string& local : loop.locals) {
      if (ringed && runs_ahead(context_.program, local)) covered_.push_back(local);
    }
    const size_t earlier_bounds = bound_sites_.size();
    Exposed body = place_in(loop.body, inner);
    if (ringed) {
      // Fills run from before the loop until its end, wherever the barriers in its body are.
      const std::vector<Site> all =
          concat(sites_in(loop.body, inner),
                 {bound_sites_.begin() + static_cast<ptrdiff_t>(earlier_bounds), bound_sites_.end()});
      body = {all, all, false, true};
    } else if (repeats(loop) &&
               collide(body.tail, body.head, outer.size(), loop.marks.persistent ? nullptr : &loop)) {
      if (loop.name == kLane)
        fail("the lanes of a vector would need a barrier between them. Leave that loop unvectorized.");
      context_.after_barrier.insert(&loop.body.front());
      body = {{}, body.tail, true, true};
    }
    covered_.resize(covered_before);
    const std::vector<Site> unordered = unordered_reads(loop, outer);
    append(body.head, unordered);
    append(body.tail, unordered);
    if (body.may_wait) require_uniform(loop, outer);
    body.always_waits = body.always_waits && constant_extent(loop) > 0;
    return body;
  }

 private:
  // Whether one block runs several of its iterations, one after another.
  static bool repeats(const Loop& loop) {
    if (loop.marks.persistent) return chain_of(loop).size() == 1;
    return loop.marks.mapping == Mapping::Sequential && constant_extent(loop) != 1;
  }

  // What a loop reads both before and after the barriers in its body: its bounds, and the sources of its
  // rings.
  std::vector<Site> unordered_reads(const Loop& loop, const Nest& outer) {
    std::vector<Site> sites = sites_in(loop.body, concat(outer, {&loop}));
    std::erase_if(sites, [&](const Site& site) {
      const std::string& array = site.statement->array;
      return !contains(loop.locals, array) || !is_private(array) ||
             context_.program.temporaries.at(array).ring == 1;
    });
    const Expr bounds = less(loop.begin, loop.end);
    if (!loads_in(bounds).empty())
      sites.push_back(
          bound_sites_.emplace_back(Site{outer, &bounds_.emplace_back(Statement{.value = bounds})}));
    return sites;
  }

  Exposed place_in(const Body& body, const Nest& outer) {
    Exposed all;
    for (const Node& node : body) {
      if (!has_statement(node, [&](const Statement& statement) { return is_by_threads(statement); }))
        continue;
      Exposed part = node.loop() != nullptr ? place_in(*node.loop(), outer)
                                            : Exposed{sites_in(node, outer), sites_in(node, outer)};
      if (collide(all.tail, part.head, outer.size(), nullptr)) {
        context_.after_barrier.insert(&node);
        all.tail.clear();
        all.always_waits = all.may_wait = true;
      }
      if (!all.always_waits) append(all.head, std::move(part.head));
      if (part.always_waits) all.tail.clear();
      append(all.tail, std::move(part.tail));
      all.always_waits = all.always_waits || part.always_waits;
      all.may_wait = all.may_wait || part.may_wait;
    }
    return all;
  }

  [[nodiscard]] bool is_by_threads(const Statement& statement) const {
    return !is_loaded(context_.program, statement) && tensor_copy_buffer(context_, statement).empty();
  }

  [[nodiscard]] bool is_covered(const std::string& array) const {
    return contains(covered_, array) || is_handed_over(context_.program, array);
  }

  [[nodiscard]] bool is_private(const std::string& array) const {
    const auto found = context_.program.temporaries.find(array);
    return array.empty() ||
           (found != context_.program.temporaries.end() && found->second.memory == Memory::Register);
  }

  // The number of the one thread that runs an instance. Empty where several do: threads that a statement's
  // digits do not tell apart all keep their own registers up to date, and all read the bounds of loops.
  [[nodiscard]] Expr thread_of(const Site& site, size_t first_primed) const {
    const Nest digits = thread_loops(site.loops);
    Expr number = integer(0);
    int64_t told_apart = 1;
    for (size_t depth = 0; depth < site.loops.size(); ++depth) {
      const Loop& loop = *site.loops[depth];
      if (!is_thread(loop)) continue;
      if (!as_integer(loop.begin)) return {};
      number = number + ((depth < first_primed ? var(loop.name) : second(loop.name)) - loop.begin) *
                            loop.marks.thread_stride;
      told_apart *= constant_extent(loop).value_or(1);
    }
    const bool replicated = is_private(site.statement->array) &&
                            (digits.empty() || told_apart != digits.front()->marks.thread_count);
    return replicated ? Expr() : number;
  }

  // Whether the one thread that runs an instance is the only one to have that copy of `array`.
  [[nodiscard]] bool keeps_to_itself(const Site& site, const std::string& array) const {
    return thread_of(site, SIZE_MAX) &&
           thread_loops(slice(site.loops, scope_depth(array, site.loops))).empty();
  }

  // Whether different buffers, or different lives of one, use the same bytes; subscripts do not show that.
  [[nodiscard]] bool reuse_memory(const Site& earlier, const Site& later, size_t equal_loops) const {
    for (const Access& a : accesses_of(earlier)) {
      for (const Access& b : accesses_of(later)) {
        const std::string& array = a.cell->name;
        if ((a.kind == Access::Kind::Read && b.kind == Access::Kind::Read) || is_private(array) ||
            a.is_bound || b.is_bound)
          continue;
        if (array != b.cell->name ? share_bytes(context_, array, b.cell->name)
                                  : scope_depth(array, earlier.loops) > equal_loops && !is_covered(array) &&
                                        !(keeps_to_itself(earlier, array) && keeps_to_itself(later, array))) {
          return true;
        }
      }
    }
    return false;
  }

  // With `carrier`, the later statements run in a later iteration of that loop.
  [[nodiscard]] bool collide(const std::vector<Site>& earlier, const std::vector<Site>& later,
                             size_t equal_loops, const Loop* carrier) const {
    for (const Site& a : earlier) {
      if (std::ranges::any_of(later, [&](const Site& b) { return reuse_memory(a, b, equal_loops); }))
        return true;
    }
    const Question across_threads{
        .equal_loops = equal_loops,
        .relation =
            [&](const Site& a, const Site& b) {
              const Expr one = thread_of(a, SIZE_MAX);
              const Expr other = thread_of(b, equal_loops);
              return simplify(conjunction(
                  {one && other ? binary(Op::NotEqual, one, other) : boolean(true),
                   carrier != nullptr ? less(var(carrier->name), second(carrier->name)) : boolean(true)}));
            },
        .filter =
            [&](const Access& a, const Access& b) {
              return !a.is_bound && !b.is_bound && !is_private(a.cell->name) && !is_covered(a.cell->name) &&
                     !are_atomic_together(a, b);
            }};
    return find_conflict(context_.program, earlier, later, across_threads).has_value();
  }

  void require_uniform(const Loop& loop, const Nest& outer) const {
    const Expr bounds = less(loop.begin, loop.end);
    const auto differs = [&](const Expr& cell) {
      return !thread_loops(slice(outer, 0, scope_depth(cell->name, outer))).empty();
    };
    if (is_thread(loop) ||
        (!mentions(bounds, thread_loops(outer)) && std::ranges::none_of(loads_in(bounds), differs)))
      return;
    fail(
        "loop {0} needs a barrier, but its bounds differ between the threads of a block. Move it outside the "
        "bound loops with `reorder`.",
        loop.name);
  }

  Context& context_;
  std::deque<Statement> bounds_;  // stand-ins that evaluate a loop's bounds, and write nothing
  std::vector<Site> bound_sites_;
  std::vector<std::string> covered_;
};

}  // namespace

void place_barriers(Context& context) {
  if (!context.target.is_gpu) return;
  for_each_kernel(context.program.body, [&](Loop& kernel, const Nest& outer) {
    // Buffers are handed over to a whole warp group, even if no loop is bound.
    const auto is_handed = [&](const Site& site) {
      return is_handed_over(context.program, site.statement->array);
    };
    if (bound_threads(kernel) > 1 || std::ranges::any_of(sites_in(kernel.body), is_handed))
      Placer(context).place_in(kernel, outer);
  });
}

}  // namespace tw::lowering
