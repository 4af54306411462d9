// trim j0:   for j0 in 0..(M + 63)//64:  s[i1,j1] = f if j <= i else -inf;  ...
//  becomes   for j0 in 0..minimum((M + 63)//64, i0 + 1):
//              s[i1,j1] = f;  s[i1,j1] = s[i1,j1] if j <= i else -inf where i0 <= j0;  ...
//
// An iteration is skipped if, with the mask false throughout it, every statement that outlives it folds to no
// change (analysis/known_values.h). So nothing here knows what the loop computes.
#include "steps/trim.h"

#include "analysis/footprint.h"
#include "analysis/known_values.h"
#include "analysis/masks.h"
#include "analysis/readable.h"
#include "steps/definitions.h"
#include "support/algorithm.h"

namespace tw {
namespace {

// Either end may be empty, for no limit.
struct Span {
  Expr begin;
  Expr end;
};

// The iterations of `loop` in which 0 <= slack.
Span nonnegative_span(const Expr& slack, const std::string& loop) {
  const LinearForm form = linear_form(simplify(slack));
  if (!mentions(form.expr(), loop)) return {};
  const auto& [atom, step] =
      *std::ranges::find_if(form.terms, [&](const auto& term) { return mentions(term.first, loop); });
  const Expr rest = simplify(form.expr() - atom * step);
  if (mentions(rest, loop)) return {};
  const Span span = step < 0 ? Span{.end = simplify(floor_div(rest, -step) + 1)}
                             : Span{.begin = simplify(ceil_div(integer(0) - rest, step))};
  if (atom->op == Op::Var) return span;
  // A mask of blocks bounds a quotient, and that bounds its dividend.
  const int64_t divisor = atom->op == Op::FloorDiv ? as_integer(atom[1]).value_or(0) : 0;
  if (divisor <= 0) return {};
  return nonnegative_span(span.end ? span.end * divisor - 1 - atom[0] : atom[0] - span.begin * divisor, loop);
}

// The iterations of `loop` outside which `condition` fails for all of `inner`.
Span span_of(const Expr& condition, const std::string& loop, const Nest& inner) {
  if (condition->op == Op::And || condition->op == Op::Or) {
    const Span a = span_of(condition[0], loop, inner);
    const Span b = span_of(condition[1], loop, inner);
    const bool both = condition->op == Op::And;
    const auto merged = [&](const Expr& first, const Expr& second, Op op) {
      if (first && second) return binary(op, first, second);
      return !both ? Expr() : first ? first : second;
    };
    return {merged(a.begin, b.begin, both ? Op::Max : Op::Min),
            merged(a.end, b.end, both ? Op::Min : Op::Max)};
  }
  const auto slack = slack_of(condition);
  const Expr best = slack ? upper_bound(slack->expr(), inner) : Expr();
  return best ? nonnegative_span(best, loop) : Span();
}

// A condition free of `inner` under which `condition` holds for all of them.
Expr throughout(const Expr& condition, const Nest& inner) {
  if (condition->op == Op::And || condition->op == Op::Or)
    return binary(condition->op, throughout(condition[0], inner), throughout(condition[1], inner));
  if (!mentions(condition, inner)) return condition;
  const auto slack = slack_of(condition);
  const Expr worst = slack ? lower_bound(slack->expr(), inner) : Expr();
  return worst ? less_equal(integer(0), worst) : boolean(false);
}

// Whether `expr` can be evaluated before the node at `depth` on the way to `site`, with the value it has
// inside.
bool is_known_before(const Program& program, const Site& site, size_t depth, const Expr& expr) {
  const std::vector<Site> inside = sites_in(site.loops[depth]->body);
  const auto changes = [&](const Expr& cell) {
    return std::ranges::any_of(inside,
                               [&](const Site& other) { return other.statement->array == cell->name; });
  };
  return std::ranges::none_of(loads_in(expr), changes) &&
         conditions_to_read(program, expr, {site, depth, bounds_of(slice(site.loops, 0, depth))}) ==
             std::vector<Expr>{};
}

std::vector<Expr> masks_of(const Statement& statement) {
  std::vector<Expr> masks = concat(statement.conditions, statement.term_conditions);
  append(masks,
         concat(without_infinities(statement.value).conditions, without_zeros(statement.value).conditions));
  return conjuncts(as_inequalities(conjunction(masks)));
}

bool mask_only_edge(Program& program, const std::string& id, size_t depth) {
  const Site site = site_of(program, id);
  const Statement& statement = *site.statement;
  const Nest tile = slice(site.loops, depth);
  const Masked masked = without_infinities(statement.value);
  const bool is_alone = std::ranges::all_of(tile, [](const Loop* loop) { return loop->body.size() == 1; });
  const auto iteration = solve_subscripts(statement.subscripts, statement.subscripts, tile);
  if (masked.conditions.empty() || statement.reducer != Reducer::None || tile.empty() || !is_alone ||
      scope_depth(statement.array, site.loops) != depth || reads(site, statement.array) || !iteration ||
      iteration->size() != tile.size()) {
    return false;
  }
  const Expr mask = conjunction(masked.conditions);
  Expr is_inside = simplify(throughout(as_inequalities(mask), tile), ranges_of(site.loops));
  if (!is_known_before(program, site, depth, is_inside)) is_inside = boolean(false);

  Statement masking = statement;
  masking.id = fresh_name(id + "_mask", statement_ids(program));
  masking.value = select(mask, target_of(statement), identity_of(Reducer::Max, statement.value->type));
  append(masking.conditions, tidy_conditions({as_inequalities(negation(is_inside))}));
  Node nest = wrap(tile, std::move(masking));
  statement_of(program, id).value = with_safe_loads(program, site, masked.value, domain_of(site), mask);
  place_of(program, {id, depth}).insert_after(std::move(nest));
  merge_copy(program, id);
  return true;
}

// A guard that differs between the rows of a product keeps it off vectors and tensor cores.
bool take_weightless_terms(Program& program, const Path& path) {
  const Place place = place_of(program, path);
  bool changed = false;
  for (const Site& site : sites_in(place.node(), place.outer)) {
    Statement& statement = statement_of(program, site.statement->id);
    if (statement.reducer != Reducer::Sum || statement.is_reduction()) continue;
    Nest rows = slice(site.loops, path.depth + 1);
    std::erase_if(rows, [&](const Loop* loop) { return !mentions(target_of(statement), loop->name); });
    for (const Expr& guard : std::vector(statement.conditions)) {
      if (!mentions(guard, rows) || !mentions(guard, place.loop().name)) continue;
      std::vector<Expr> others = domain_of(site);
      std::erase(others, guard);
      const Expr term = known_value(program, site, statement.value, concat(others, {negation(guard)}));
      const Expr reads = conjunction(concat(others, {equal(target_of(statement), statement.value)}));
      if (term != constant(0, statement.value->type) ||
          conditions_to_read(program, reads, {site, site.loops.size(), others}) != std::vector<Expr>{}) {
        continue;
      }
      std::erase(statement.conditions, guard);
      changed = true;
    }
  }
  return changed;
}

}  // namespace

bool skip_idle_tiles(Program& program, const Path& path, std::string& obstacle) {
  const Place place = place_of(program, path);
  Loop& loop = place.loop();
  const std::vector<Site> sites = sites_in(place.node(), place.outer);
  const auto has_no_effect = [&](const Expr& skipped) {
    const auto busy = std::ranges::find_if_not(sites, [&](const Site& site) {
      const Statement& statement = *site.statement;
      if (scope_depth(statement.array, site.loops) > path.depth) return true;
      if (!statement.is_reduction() || contains(statement.reduced, loop.name))
        return is_idle(program, site, {skipped});
      return known_value(program, site, conjunction(statement.conditions), {skipped}) == boolean(false);
    });
    if (busy == sites.end()) return true;
    obstacle = fmt::format("a mask fails wherever {}, but {} may still change {} there",
                           to_string(simplify(skipped)), busy->statement->id, busy->statement->array);
    return false;
  };
  std::set<Expr> tried;
  const auto can_skip = [&](const Expr& skipped) {
    return tried.insert(skipped).second &&
           is_satisfiable(
               concat(concat(bounds_of(place.inner()), program.signature.assumptions), {skipped})) &&
           is_known_before(program, sites.front(), path.depth, skipped) && has_no_effect(skipped);
  };
  const Expr old_bounds = less(loop.begin, loop.end);
  const Ranges ranges = ranges_of(place.outer);
  for (const Site& site : sites) {
    for (const Expr& mask : masks_of(*site.statement)) {
      const auto [begin, end] = span_of(mask, loop.name, slice(site.loops, path.depth + 1));
      if (begin && can_skip(less(var(loop.name), begin)))
        loop.begin = simplify(maximum(loop.begin, begin), ranges);
      if (end && can_skip(less_equal(end, var(loop.name))))
        loop.end = simplify(minimum(loop.end, end), ranges);
    }
  }
  return less(loop.begin, loop.end) != old_bounds;
}

bool mask_only_edges(Program& program, const Path& path) {
  std::vector<std::string> ids;
  for (const Site& site : sites_in(place_of(program, path).node())) ids.push_back(site.statement->id);
  bool changed = false;
  for (const std::string& id : ids) changed = mask_only_edge(program, id, path.depth + 1) || changed;
  return changed;
}

void steps::trim(Program& program, StepArguments& arguments) {
  const bool is_finite = arguments.trailing_flag("finite");
  Path path = arguments.loop([](const Site& site) { return !masks_of(*site.statement).empty(); });
  const std::string name = place_of(program, path).loop().name;
  // The path has to lead to a statement that stays, and one that writes a tile may be merged away.
  const Place place = place_of(program, path);
  const std::vector<Site> sites = sites_in(place.node(), place.outer);
  const auto lasting = std::ranges::find_if(
      sites, [&](const Site& site) { return scope_depth(site.statement->array, site.loops) <= path.depth; });
  if (lasting == sites.end())
    refuse(fmt::format("loop {} has no effect at all", name), "Leave this step out");
  path.statement = lasting->statement->id;
  std::string obstacle;
  bool changed = skip_idle_tiles(program, path, obstacle);
  changed = (is_finite && take_weightless_terms(program, path)) || changed;
  changed = mask_only_edges(program, path) || changed;
  changed = pad_rows(program, path) || changed;
  // Sizes that are fixed may leave no edge at all, and a schedule should not depend on that.
  if (!changed && !obstacle.empty())
    refuse(obstacle, "Mask a score with -inf, or a whole term of a sum with 0; or leave this step out");
}

}  // namespace tw
