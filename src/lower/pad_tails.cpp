// Pad inside, guard at the edge: the inner loops of a ragged tile run as those of a whole one.
//
//   sa[k,i] = a[..] where i < m and k < l              sa[k,i] = a[..] if i < m and k < l else 0
//   acc[i,j] = sum(k, sa[k,i]*sb[k,j] where k < l)     acc[i,j] = sum(k, sa[k,i]*sb[k,j])
//              where i < m and j < n
//
// A staged copy fills the cells that it would skip. A statement that writes a tile of its own and reads only
// filled ones can then run everywhere, since nothing uses the extra cells. A guard on a reduction's terms is
// different: it becomes `term if guard else identity`, and goes only if the fills make the term that anyway.
// It also goes if one factor is filled and a mask makes the other 0, or if nothing uses the cells that it
// selects. Sequential loops are clipped first, so no work is spent on whole tiles of padding.
#include "analysis/footprint.h"
#include "analysis/known_values.h"
#include "analysis/unused_cells.h"
#include "ir/reductions.h"
#include "lower/clip_loops.h"
#include "lower/kernels.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

bool is_zero(const Expr& expr) {
  return is_integer(expr, 0) || (expr->op == Op::Real && expr->real == 0);
}

class Padder {
 public:
  explicit Padder(Context& context)
      : context_(context), program_(context.program), sites_(sites_in(program_.body)) {
    for (const Site& site : sites_) {
      const auto [entry, first] = writers_.emplace(site.statement->array, &site);
      if (!first) entry->second = nullptr;
    }
  }

  void run() {
    Nest fill_loops;
    for (const Site& site : sites_) {
      if (is_fill(site)) append(fill_loops, own_loops(site));
    }
    // On a GPU, a constant trip count is worth more than skipping the end of the last tile.
    clip(program_, [&](const Loop& loop, const Nest& outer) {
      const bool on_device = context_.target.is_gpu &&
                             (loop.marks.mapping != Mapping::Sequential || !thread_loops(outer).empty());
      return !on_device && !contains(fill_loops, &loop);
    });
    std::vector<const Site*> filled;
    for (const Site& site : sites_) {
      drop_idle_choices(site);
      drop_guards_of_masked_terms(site);
      if (!writes_own_tile(site)) {
        if (starts_whole_tile(site)) context_.padded.insert(site.statement->array);
        continue;
      }
      drop_idle_guards(site);
      if (is_fill(site) && !site.statement->conditions.empty()) {
        fill_with_zero(site);
        filled.push_back(&site);
      }
      if (site.statement->conditions.empty() && covers_tile(site))
        context_.padded.insert(site.statement->array);
    }
    for (const Site* site : filled) skip_unread_padding(*site);
  }

 private:
  [[nodiscard]] static Nest own_loops(const Site& site) {
    Nest loops = slice(site.loops, scope_depth(site.statement->array, site.loops));
    std::erase_if(loops, [&](const Loop* loop) { return contains(site.statement->reduced, loop->name); });
    return loops;
  }

  // The number of cells that the loops address on each axis, if their values are the digits of the
  // subscripts.
  [[nodiscard]] static std::optional<std::vector<int64_t>> digit_spans(const Site& site) {
    const Ranges ranges = ranges_of(site.loops);
    std::vector<std::string> unused = names_of(own_loops(site));
    std::erase_if(unused, [&](const std::string& loop) {
      return ranges.at(var(loop)).high == ranges.at(var(loop)).low;
    });
    std::vector<int64_t> spans;
    for (const Expr& subscript : site.statement->subscripts) {
      const LinearForm form = linear_form(simplify(subscript, ranges));
      std::vector<std::pair<Expr, int64_t>> digits(form.terms.begin(), form.terms.end());
      std::ranges::sort(digits, {}, &std::pair<Expr, int64_t>::second);
      int64_t span = 1;
      for (const auto& [digit, weight] : digits) {
        const Interval range = interval_of(digit, ranges);
        const bool is_digit = digit->op == Op::Var && std::erase(unused, digit->name) == 1 && weight == span;
        if (!is_digit || range.low != 0 || range.high > kLargestSize) return std::nullopt;
        span *= range.high + 1;
      }
      if (form.offset != 0) return std::nullopt;
      spans.push_back(span);
    }
    return unused.empty() ? std::optional(spans) : std::nullopt;
  }

  // Whether every iteration, guarded or not, has a cell to itself in a local that nothing else writes.
  [[nodiscard]] bool writes_own_tile(const Site& site) const {
    const Statement& statement = *site.statement;
    const bool updates = statement.reducer != Reducer::None && !statement.is_reduction();
    if (writers_.at(statement.array) == nullptr || scope_depth(statement.array, site.loops) == 0 || updates)
      return false;
    const auto spans = digit_spans(site);
    const std::vector<Expr>& shape = program_.shape_of(statement.array);
    return spans && std::ranges::equal(*spans, shape, [](int64_t span, const Expr& length) {
             return as_integer(length) >= span;
           });
  }

  [[nodiscard]] bool covers_tile(const Site& site) const {
    const auto whole = [](const Loop* loop) { return as_integer(loop->begin) && constant_extent(*loop) > 0; };
    return std::ranges::all_of(own_loops(site), whole) &&
           std::ranges::equal(digit_spans(site).value_or(std::vector<int64_t>{}),
                              program_.shape_of(site.statement->array),
                              [](int64_t span, const Expr& length) { return is_integer(length, span); });
  }

  // Whether it is the first of several statements that write a local, and leaves no cell out.
  [[nodiscard]] bool starts_whole_tile(const Site& site) const {
    const Statement& statement = *site.statement;
    const auto first =
        std::ranges::find(sites_, statement.array, [](const Site& other) { return other.statement->array; });
    return first->statement == &statement && scope_depth(statement.array, site.loops) > 0 &&
           statement.conditions.empty() && (statement.reducer == Reducer::None || statement.is_reduction()) &&
           covers_tile(site);
  }

  // Whether `test` reads only inputs, and only cells that exist throughout the statement's loops.
  [[nodiscard]] bool is_harmless(const Site& site, const Expr& test) const {
    const auto is_input = [&](const Expr& cell) {
      const ArrayArgument* argument = program_.argument(cell->name);
      return argument != nullptr && !argument->written;
    };
    return loads_in(test).empty() ||
           (slack_of(test) && std::ranges::all_of(loads_in(test), is_input) &&
            missing_bounds(
                program_, test,
                contains(site.statement->conditions, test) ? bounds_of_cells(site) : bounds_of(site.loops))
                .empty());
  }

  [[nodiscard]] bool is_fill(const Site& site) const {
    return site.statement->is_copy && site.statement->reducer == Reducer::None && writes_own_tile(site) &&
           covers_tile(site);
  }

  [[nodiscard]] bool is_inside_padded_tile(const Site& site, const Expr& cell) const {
    const Ranges ranges = ranges_of(site.loops);
    return context_.padded.contains(cell->name) &&
           std::ranges::equal(cell->operands, program_.shape_of(cell->name),
                              [&](const Expr& index, const Expr& length) {
                                const Interval range = interval_of(index, ranges);
                                return range.low >= 0 && range.high < length->integer;
                              });
  }

  // Whether the statement reads only written cells, inside their arrays, even where `guard` fails.
  [[nodiscard]] bool is_safe_without(const Site& site, const Expr& guard) const {
    std::vector<Expr> facts = concat(bounds_of(site.loops), site.statement->conditions);
    std::erase(facts, guard);
    if (!std::ranges::all_of(concat(concat(facts, {guard}), site.statement->term_conditions),
                             [&](const Expr& test) { return is_harmless(site, test); })) {
      return false;
    }
    return std::ranges::all_of(loads_in(site.statement->value), [&](const Expr& cell) {
      const ArrayArgument* argument = program_.argument(cell->name);
      if (argument != nullptr) {
        std::vector<Expr> others = concat(facts, site.statement->term_conditions);
        std::erase(others, guard);
        return !argument->written && !site.statement->is_copy &&
               missing_bounds(program_, cell, others).empty();
      }
      return is_inside_padded_tile(site, cell);
    });
  }

  [[nodiscard]] bool is_zero_unless(const Expr& expr, const Expr& guard) const {
    const auto vanishes = [&](const Expr& operand) { return is_zero_unless(operand, guard); };
    switch (expr->op) {
      case Op::Select: return is_zero(expr[2]) && (contains(conjuncts(expr[0]), guard) || vanishes(expr[1]));
      case Op::Load: {
        if (!context_.padded.contains(expr->name) || writers_.at(expr->name) == nullptr) return false;
        const Site& writer = *writers_.at(expr->name);
        const auto iteration =
            solve_subscripts(writer.statement->subscripts, expr->operands, own_loops(writer));
        return iteration && writer.statement->is_copy && writer.statement->reducer == Reducer::None &&
               vanishes(simplify(substitute(writer.statement->value, *iteration)));
      }
      // Both factors have to vanish, since the other might be infinite.
      case Op::Mul:
      case Op::Add:
      case Op::Sub:
      case Op::Neg:
      case Op::Cast: return std::ranges::all_of(expr->operands, vanishes);
      case Op::Call: {
        const bool positive_power =
            expr->function == Function::Pow && (expr[1]->real > 0 || as_integer(expr[1]) > 0);
        return (positive_power || expr->function == Function::Abs) && vanishes(expr[0]);
      }
      default: return false;
    }
  }

  // `tile[..] if guard else 0` is the tile, if that is how it was filled.
  void drop_idle_choices(const Site& site) {
    Statement& statement = statement_of(program_, site.statement->id);
    statement.value = rewrite(statement.value, [&](const Expr& node) {
      if (node->op != Op::Select || !is_zero(node[2]) || node[1]->op != Op::Load) return node;
      const auto is_filled = [&](const Expr& guard) { return is_zero_unless(node[1], guard); };
      return std::ranges::all_of(conjuncts(node[0]), is_filled) && is_inside_padded_tile(site, node[1])
                 ? node[1]
                 : node;
    });
  }

  // For sums that share their tile with other statements, or of whose factors only one is filled.
  void drop_guards_of_masked_terms(const Site& site) {
    Statement& statement = statement_of(program_, site.statement->id);
    const Expr& term = statement.value;
    if (statement.reducer != Reducer::Sum || scope_depth(statement.array, site.loops) == 0) return;
    const auto adds_nothing = [&](const Expr& guard) {
      const auto vanishes = [&](const Expr& factor) {
        return is_zero_unless(factor, guard) ||
               known_value(program_, site, factor, {negation(guard)}) == constant(0, term->type);
      };
      return term->op == Op::Mul && vanishes(term[0]) && vanishes(term[1]);
    };
    std::vector<Expr>& guards = statement.is_reduction() ? statement.term_conditions : statement.conditions;
    for (const Expr& guard : std::vector(guards)) {
      if (!slack_of(guard) || !is_safe_without(site, guard)) continue;
      const bool is_idle = statement.is_reduction()
                               ? is_unused_unless(program_, site, guard)
                               : is_inside_padded_tile(site, target_of(statement)) && adds_nothing(guard);
      if (is_idle) std::erase(guards, guard);
    }
  }

  void drop_idle_guards(const Site& site) {
    Statement& statement = statement_of(program_, site.statement->id);
    for (const Expr& guard : std::vector(statement.conditions)) {
      if (slack_of(guard) && is_safe_without(site, guard)) std::erase(statement.conditions, guard);
    }
    std::vector<Expr> selected;
    for (const Expr& guard : std::vector(statement.term_conditions)) {
      if (!slack_of(guard) || !is_safe_without(site, guard)) continue;
      std::erase(statement.term_conditions, guard);
      if (statement.reducer != Reducer::Sum || !is_zero_unless(statement.value, guard))
        selected.push_back(guard);
    }
    if (selected.empty()) return;
    statement.value =
        select(conjunction(selected), statement.value, identity_of(statement.reducer, statement.value->type));
  }

  void fill_with_zero(const Site& site) {
    Statement& statement = statement_of(program_, site.statement->id);
    // One choice between a load and 0 can still be an asynchronous copy.
    if (statement.value->op == Op::Select && statement.value[2] == constant(0, statement.value->type) &&
        context_.target.is_gpu) {
      append(statement.conditions, conjuncts(statement.value[0]));
      statement.value = Expr(statement.value[1]);
    }
    statement.value =
        select(conjunction(statement.conditions), statement.value, constant(0, statement.value->type));
    statement.conditions.clear();
  }

  // A large buffer for a small array is mostly padding. Its fill stops where the readers' loops do.
  void skip_unread_padding(const Site& site) {
    Statement& fill = statement_of(program_, site.statement->id);
    const Memory memory = program_.temporaries.at(fill.array).memory;
    if (context_.target.is_gpu || memory == Memory::Register) return;
    std::vector<Access> reads = accesses_to(fill.array, sites_);
    std::erase_if(reads, [](const Access& access) { return access.kind != Access::Kind::Read; });
    const Nest own = own_loops(site);
    std::vector<Expr> guards = conjuncts(fill.value[0]);
    for (const Loop* loop : own) {
      const size_t depth = site.depth_of(loop->name).value_or(0);
      if (loop->marks.unroll == Marks::kWhole || is_shared_out(*loop)) continue;
      std::erase_if(guards, [&](const Expr& guard) {
        const auto slack =
            mentions(guard, loop->name) ? best_slack(guard, slice(site.loops, depth + 1)) : std::nullopt;
        const auto stays_within = [&](const Access& read) {
          const auto iteration = solve_subscripts(fill.subscripts, read.cell->operands, own);
          return iteration &&
                 implies(read.domain, less_equal(integer(0), substitute(slack->expr(), *iteration)));
        };
        if (!slack || !std::ranges::all_of(reads, stays_within)) return false;
        if (!narrow(place_of(program_, {fill.id, depth}).loop(), *slack,
                    ranges_of(slice(site.loops, 0, depth))))
          return false;
        context_.padded.erase(fill.array);
        return !mentions(guard, slice(site.loops, depth + 1));
      });
    }
    fill.value = simplify(select(conjunction(guards), fill.value[1], fill.value[2]));
  }

  Context& context_;
  Program& program_;
  std::vector<Site> sites_;
  std::map<std::string, const Site*> writers_;  // null where there are several
};

}  // namespace

void pad_tails(Context& context) {
  Padder(context).run();
}

}  // namespace tw::lowering
