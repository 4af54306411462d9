#include "analysis/unused_cells.h"

#include <tuple>

#include "analysis/conflicts.h"
#include "analysis/known_values.h"
#include "support/algorithm.h"

namespace tw {
namespace {

class Follower {
 public:
  explicit Follower(const Program& program) : program_(program), sites_(sites_in(program.body)) {}

  // For the cells that `writer` writes where 0 <= excess.
  bool is_unused(const Site& writer, const Expr& excess) {
    const Statement& statement = *writer.statement;
    const size_t scope = scope_depth(statement.array, writer.loops);
    if (scope == 0) return false;
    for (size_t axis = 0; axis < statement.subscripts.size(); ++axis) {
      const Expr limit = simplify(statement.subscripts[axis] - excess);
      if (mentions(limit, slice(writer.loops, scope))) continue;
      return !followed_.emplace(statement.id, axis, limit).second ||
             has_no_reader(writer, scope, axis, limit);
    }
    return false;
  }

 private:
  // For the cells of the writer's array from `limit` on along `axis`.
  bool has_no_reader(const Site& writer, size_t scope, size_t axis, const Expr& limit) {
    const std::string& array = writer.statement->array;
    bool is_later = false;
    for (const Site& site : sites_) {
      if (is_later && shared_depth(site.loops, writer.loops) <= scope && overwrites(site, array, axis, limit))
        return true;
      is_later = is_later || site.statement == writer.statement;
      for (const Access& access : accesses_to(array, {site})) {
        if (access.kind != Access::Kind::Read || implies(access.domain, less(access.cell[axis], limit)))
          continue;
        const bool picks_cells =
            access.is_bound || contains(loads_in(target_of(*site.statement)), access.cell);
        if ((picks_cells && target_of(*site.statement) != access.cell) ||
            !is_unused(site, access.cell[axis] - limit))
          return false;
      }
    }
    return true;
  }

  // Whether the statement sets all those cells to a constant, in a nest of its own.
  [[nodiscard]] bool overwrites(const Site& site, const std::string& array, size_t axis,
                                const Expr& limit) const {
    const Statement& mask = *site.statement;
    if (mask.array != array || mask.reducer != Reducer::None) return false;
    const Nest own = slice(site.loops, scope_depth(array, site.loops));
    const std::vector<Expr>& shape = program_.shape_of(array);
    for (size_t number = 0; number < shape.size(); ++number) {
      const auto spans_it = [&](const Loop* loop) {
        return mask.subscripts[number] == var(loop->name) && is_integer(loop->begin, 0) &&
               loop->end == shape[number] && loop->body.size() == 1;
      };
      if (own.size() != shape.size() || std::ranges::none_of(own, spans_it)) return false;
    }
    const std::vector<Expr> facts{less_equal(limit, mask.subscripts[axis])};
    const auto is_own_cell = [&](const Expr& cell) { return cell->name != array || cell == target_of(mask); };
    return std::ranges::all_of(loads_of(site), is_own_cell) &&
           known_value(program_, site, mask.value, facts) &&
           known_value(program_, site, conjunction(mask.conditions), facts) == boolean(true);
  }

  const Program& program_;
  std::vector<Site> sites_;
  std::set<std::tuple<std::string, size_t, Expr>> followed_;
};

}  // namespace

bool is_unused_unless(const Program& program, const Site& writer, const Expr& guard) {
  const auto slack = slack_of(guard);
  const auto is_input = [&](const Expr& cell) {
    return program.argument(cell->name) != nullptr && !program.argument(cell->name)->written;
  };
  return slack && std::ranges::all_of(loads_in(guard), is_input) &&
         Follower(program).is_unused(writer, integer(-1) - slack->expr());
}

}  // namespace tw
