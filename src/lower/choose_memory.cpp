// Gives every temporary a memory, and the shape that it has there.
//
// A tile in registers that several threads work on is distributed: a thread keeps the cells that its own
// digits select, so acc[64*w + 16*r + l] with w and l bound to threads becomes acc[r]. That needs every
// access to use the same digits in the same way; otherwise the tile belongs in shared memory. The other way
// round, a buffer in memory that threads or blocks would each have wanted for themselves gains an axis for
// them.
#include "analysis/footprint.h"
#include "analysis/indices.h"
#include "lower/kernels.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

// In bytes, for one thread. Up to the first a temporary is private unasked; the second is what a stack holds.
constexpr int64_t kSmallPrivate = 2 << 10;
constexpr int64_t kLargestPrivate = 64 << 10;
constexpr int64_t kSmallShared = 16 << 10;

struct Digit {
  int64_t weight;  // in the subscript
  int64_t extent;
  int64_t stride;  // in the thread's number

  auto operator<=>(const Digit&) const = default;
};

// The thread's part of one subscript, heaviest digit first, and the rest with the gaps closed.
struct Distributed {
  std::vector<Digit> digits;
  Expr rest;
};

std::optional<Distributed> distribute(const Expr& subscript, const Nest& threads, const Ranges& ranges) {
  LinearForm rest = linear_form(subscript);
  std::vector<Digit> digits;
  for (const Loop* loop : threads) {
    const int64_t weight = rest.coefficient(loop->name);
    if (weight < 0 || rest.hides(loop->name)) return std::nullopt;
    rest.add(linear_form(var(loop->name) - loop->begin), -weight);
    if (weight > 0 && constant_extent(*loop) > 1)
      digits.push_back({weight, constant_extent(*loop).value_or(1), loop->marks.thread_stride});
  }
  std::ranges::sort(digits, std::greater());
  Expr closed = rest.expr();
  for (const Digit& digit : digits) {
    const int64_t span = digit.weight * digit.extent;
    const Expr below = simplify(floor_mod(closed, span), ranges);
    if (interval_of(below, ranges).high >= digit.weight) return std::nullopt;
    closed = simplify(floor_div(closed, span) * digit.weight + below, ranges);
  }
  return Distributed{digits, closed};
}

int64_t bytes_of(const Temporary& temporary) {
  const auto size = constant_size(temporary.shape);
  return size ? *size * tw::bytes_of(temporary.type) : INT64_MAX;
}

class Chooser {
 public:
  Chooser(Context& context, const std::string& name, const std::vector<Site>& sites)
      : context_(context),
        name_(name),
        temporary_(context.program.temporaries.at(name)),
        accesses_(accesses_to(name, sites)) {
    if (!accesses_.empty())
      scope_ = slice(accesses_.front().site.loops, 0, scope_depth(name, accesses_.front().site.loops));
  }

  void choose() {
    if (accesses_.empty()) {
      temporary_ = {.type = temporary_.type, .memory = Memory::Heap};
    } else if (context_.target.is_gpu) {
      choose_on_gpu();
      if (runs_ahead(context_.program, name_) && !can_run_ahead()) temporary_.ring = 1;
    } else {
      choose_on_cpu();
    }
    if (temporary_.memory == Memory::Register && bytes_of(temporary_) > kLargestPrivate) {
      fail(
          "{} takes {} bytes of each thread's registers, and the limit is {}. Make its tile smaller, or use "
          "`heap`.",
          name_, bytes_of(temporary_), kLargestPrivate);
    }
  }

 private:
  void choose_on_cpu() {
    const auto in_threads = [](const Nest& loops) {
      return std::ranges::any_of(loops, [](const Loop* loop) { return is_shared_out(*loop); });
    };
    const bool crosses_threads =
        !in_threads(scope_) &&
        std::ranges::any_of(accesses_, [&](const Access& access) { return in_threads(access.site.loops); });
    const bool small = temporary_.memory != Memory::Heap && bytes_of(temporary_) <= kSmallPrivate;
    temporary_.memory = !crosses_threads && (small || temporary_.memory == Memory::Register)
                            ? Memory::Register
                            : Memory::Heap;
  }

  void choose_on_gpu() {
    const Memory asked = temporary_.memory;
    if (std::ranges::none_of(scope_, [](const Loop* loop) { return is_shared_out(*loop); })) {
      if (asked == Memory::Register || asked == Memory::Shared) {
        fail(
            "{} is used by several blocks or kernels, so it cannot be in {}. Stage it inside the loops of "
            "the grid.",
            name_, asked == Memory::Register ? "registers" : "shared memory");
      }
      temporary_.memory = Memory::Heap;
      return;
    }
    if (asked == Memory::Register || asked == Memory::Automatic) {
      if (distribute_over_threads(asked == Memory::Register ? INT64_MAX : kSmallPrivate)) {
        temporary_.memory = Memory::Register;
        return;
      }
      if (asked == Memory::Register) {
        fail(
            "{0} is in registers, but an element that one thread writes may be read by another. Bind the "
            "loops of all "
            "its statements alike, or use `storage {0} shared`.",
            name_);
      }
      const bool crosses_threads =
          thread_loops(scope_).empty() && std::ranges::any_of(accesses_, [](const Access& access) {
            return !thread_loops(access.site.loops).empty();
          });
      temporary_.memory =
          crosses_threads && bytes_of(temporary_) <= kSmallShared ? Memory::Shared : Memory::Heap;
    }
    for (size_t depth = scope_.size(); depth-- > 0;) {
      if (is_thread(*scope_[depth]) || (is_shared_out(*scope_[depth]) && temporary_.memory == Memory::Heap))
        add_axis(depth);
    }
  }

  // A ring in global memory gains nothing, and one in registers has no barrier to wait for what its loop
  // writes.
  [[nodiscard]] bool can_run_ahead() const {
    if (temporary_.memory == Memory::Heap || scope_.back()->marks.mapping != Mapping::Sequential)
      return false;
    if (temporary_.memory == Memory::Shared) return true;
    const Site& fill = accesses_.front().site;
    return std::ranges::none_of(sites_in(scope_.back()->body),
                                [&](const Site& site) { return reads(fill, site.statement->array); });
  }

  void change(const std::string& statement, const std::function<Expr(const Expr&)>& rewrite_cell) {
    change_accesses(statement_of(context_.program, statement), name_, rewrite_cell);
  }

  void add_axis(size_t depth) {
    const Loop& loop = *scope_[depth];
    const Expr extent = largest_extent(loop, slice(scope_, 0, depth));
    if (!extent)
      fail("{} is needed once for each iteration of {}, whose length depends on data.", name_, loop.name);
    temporary_.shape.insert(temporary_.shape.begin(), extent);
    Loop& owner =
        place_of(context_.program, {accesses_.front().site.statement->id, scope_.size() - 1}).loop();
    change_accesses(owner.body, name_, [&](const Expr& cell) {
      return load(name_, cell->type, concat({simplify(var(loop.name) - loop.begin)}, cell->operands));
    });
  }

  [[nodiscard]] Nest threads_of(const Access& access) const {
    return thread_loops(slice(access.site.loops, scope_.size()));
  }

  // The digits on each axis, if every access has the same and each writing thread has cells of its own.
  [[nodiscard]] std::optional<std::vector<std::vector<Digit>>> common_digits() const {
    std::optional<std::vector<std::vector<Digit>>> common;
    for (const Access& access : accesses_) {
      const Nest threads = threads_of(access);
      std::vector<std::vector<Digit>> digits;
      int64_t owners = 1;
      for (const Expr& subscript : access.cell->operands) {
        const auto part = distribute(subscript, threads, ranges_of(access.site.loops));
        if (!part) return std::nullopt;
        digits.push_back(part->digits);
        for (const Digit& digit : part->digits) owners *= digit.extent;
      }
      int64_t running = 1;
      for (const Loop* loop : threads) running *= std::max<int64_t>(constant_extent(*loop).value_or(1), 1);
      const Nest first_threads = threads_of(accesses_.front());
      const bool same_threads =
          !threads.empty() && !first_threads.empty() &&
          threads.front()->marks.thread_count == first_threads.front()->marks.thread_count;
      const bool in_bounds = std::ranges::any_of(access.site.loops, [&](const Loop* loop) {
        return contains(loads_in(less(loop->begin, loop->end)), access.cell);
      });
      if (!same_threads || in_bounds || (access.kind != Access::Kind::Read && owners != running) ||
          common.value_or(digits) != digits) {
        return std::nullopt;
      }
      common = std::move(digits);
    }
    return common;
  }

  bool distribute_over_threads(int64_t most_bytes) {
    const bool every_thread_has_all = std::ranges::all_of(accesses_, [&](const Access& access) {
      return access.kind == Access::Kind::Read || threads_of(access).empty();
    });
    if (every_thread_has_all || bytes_of(temporary_) == INT64_MAX) return bytes_of(temporary_) < most_bytes;
    const auto digits = common_digits();
    if (!digits) return false;
    Temporary own = temporary_;
    for (size_t axis = 0; axis < own.shape.size(); ++axis) {
      for (const Digit& digit : (*digits)[axis]) {
        own.shape[axis] =
            integer(ceil_div(own.shape[axis]->integer, digit.weight * digit.extent) * digit.weight);
      }
    }
    if (bytes_of(own) > most_bytes) return false;
    std::set<const Statement*> done;
    for (const Access& access : accesses_) {
      if (!done.insert(access.site.statement).second) continue;
      change(access.site.statement->id, [&](const Expr& cell) {
        std::vector<Expr> subscripts;
        for (const Expr& subscript : cell->operands) {
          subscripts.push_back(distribute(subscript, threads_of(access), ranges_of(access.site.loops))
                                   .value_or(Distributed{})
                                   .rest);
        }
        return load(name_, cell->type, without_unit_axes(subscripts, own.shape));
      });
    }
    own.shape = without_unit_axes(own.shape, own.shape);
    temporary_ = std::move(own);
    return true;
  }

  Context& context_;
  const std::string& name_;
  Temporary& temporary_;
  std::vector<Access> accesses_;
  Nest scope_;
};

}  // namespace

void choose_memory(Context& context) {
  std::map<std::string, std::vector<Site>> users;
  for (const Site& site : sites_in(context.program.body)) {
    std::set<std::string> arrays{site.statement->array};
    for (const Expr& cell : loads_of(site)) arrays.insert(cell->name);
    for (const std::string& array : arrays) users[array].push_back(site);
  }
  for (const auto& [name, temporary] : context.program.temporaries) {
    if (!context.tiles.contains(name)) Chooser(context, name, users[name]).choose();
  }
}

}  // namespace tw::lowering
