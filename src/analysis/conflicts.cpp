#include "analysis/conflicts.h"

#include "ir/reductions.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

// No user's name can end in it.
const std::string kPrime = "'";

// Moves an expression into the second instance. Arrays that may change between the two get new names, so
// that the solver does not take their values for equal.
struct Primer {
  Substitution loops;
  const std::set<std::string>* changing;

  Expr operator()(const Expr& expr) const {
    return rewrite(substitute(expr, loops), [&](const Expr& node) {
      const bool changes = node->op == Op::Load && changing->contains(node->name);
      return changes ? load(node->name + kPrime, node->type, node->operands) : node;
    });
  }
};

bool are_commuting_updates(const Access& a, const Access& b) {
  return a.kind == Access::Kind::Update && b.kind == Access::Kind::Update &&
         a.site.statement->reducer == b.site.statement->reducer;
}

// The common case needs no solver: both accesses have the loop's own variable on one axis.
bool share_plain_axis(const Access& a, const Access& b, const std::string& loop) {
  for (size_t axis = 0; axis < a.cell->operands.size(); ++axis) {
    if (a.cell[axis]->op == Op::Var && a.cell[axis]->name == loop && a.cell[axis] == b.cell[axis])
      return true;
  }
  return false;
}

std::vector<Expr> same_cell(const Access& a, const Access& b, size_t equal_loops,
                            const std::set<std::string>& changing) {
  Primer prime{{}, &changing};
  for (size_t depth = equal_loops; depth < b.site.loops.size(); ++depth) {
    prime.loops[b.site.loops[depth]->name] = second(b.site.loops[depth]->name);
  }
  std::vector<Expr> conditions = a.domain;
  for (const Expr& condition : b.domain) conditions.push_back(prime(condition));
  for (size_t axis = 0; axis < a.cell->operands.size(); ++axis) {
    conditions.push_back(equal(a.cell[axis], prime(b.cell[axis])));
  }
  for (size_t depth = equal_loops; depth < scope_depth(a.cell->name, a.site.loops); ++depth) {
    conditions.push_back(equal(var(a.site.loops[depth]->name), second(a.site.loops[depth]->name)));
  }
  return conditions;
}

std::map<std::string, std::vector<Access>> accesses_by_array(const std::vector<Site>& sites,
                                                             const std::set<std::string>& arrays) {
  std::map<std::string, std::vector<Access>> accesses;
  for (const Site& site : sites) {
    for (Access& access : accesses_of(site)) {
      const std::string array = access.cell->name;
      if (arrays.contains(array)) accesses[array].push_back(std::move(access));
    }
  }
  return accesses;
}

// Accesses get one number if they are to the same cell, in the same iterations of the same loops.
std::vector<size_t> number_alike(const std::vector<Access>& accesses) {
  std::map<std::tuple<Nest, Expr, std::vector<Expr>>, size_t> known;
  std::vector<size_t> numbers;
  numbers.reserve(accesses.size());
  for (const Access& access : accesses)
    numbers.push_back(
        known.try_emplace({access.site.loops, access.cell, access.domain}, known.size()).first->second);
  return numbers;
}

std::string name_instance(const Site& site, const std::vector<std::string>& loops, const Example& example,
                          const std::string& suffix) {
  std::vector<std::string> values;
  for (const Loop* loop : site.loops) {
    if (!loops.empty() && !contains(loops, loop->name)) continue;
    auto value = example.find(loop->name + suffix);
    if (value == example.end()) value = example.find(loop->name);
    if (value != example.end()) values.push_back(fmt::format("{}={}", loop->name, value->second));
  }
  return values.size() == 1 ? values.front() : "(" + join(values, ", ") + ")";
}

std::string_view verb_of(const Access& access) {
  if (access.kind == Access::Kind::Read) return "read";
  return access.kind == Access::Kind::Write ? "write" : "update";
}

// Between two iterations of `loop`, among the pairs of accesses that `matters` accepts.
std::optional<Conflict> conflict_across(const Program& program, const Loop& loop, const Nest& outer,
                                        const std::function<bool(const Access&, const Access&)>& matters,
                                        const std::string& only_array = "") {
  std::vector<Site> sites = sites_in(loop.body, concat(outer, {&loop}));
  if (!only_array.empty())
    std::erase_if(sites, [&](const Site& site) {
      return site.statement->array != only_array && !reads(site, only_array);
    });
  const Question question{
      .equal_loops = outer.size(),
      .relation = [&](const Site&, const Site&) { return less(var(loop.name), second(loop.name)); },
      .filter =
          [&](const Access& a, const Access& b) {
            return scope_depth(a.cell->name, a.site.loops) <= outer.size() &&
                   !share_plain_axis(a, b, loop.name) && matters(a, b);
          }};
  return find_conflict(program, sites, sites, question);
}

}  // namespace

std::vector<Expr> domain_of(const Site& site) {
  return concat(bounds_of(site.loops), concat(site.statement->conditions, site.statement->term_conditions));
}

std::vector<Access> accesses_of(const Site& site) {
  const Statement& statement = *site.statement;
  std::vector<Access> accesses;
  std::vector<Expr> domain;
  const auto add_reads = [&](const Expr& expr) {
    for (const Expr& cell : loads_in(expr)) accesses.push_back({site, cell, Access::Kind::Read, domain});
  };
  for (const Loop* loop : site.loops) {
    add_reads(loop->begin);
    add_reads(loop->end);
    // A reduction with no terms still writes its identity, as if in a first iteration.
    const bool reduced = contains(statement.reduced, loop->name);
    domain.push_back(less_equal(loop->begin, var(loop->name)));
    domain.push_back(
        less(var(loop->name), reduced ? simplify(maximum(loop->end, loop->begin + 1)) : loop->end));
  }
  for (Access& access : accesses) access.is_bound = true;
  for (const Expr& condition : statement.conditions) {
    add_reads(condition);
    domain.push_back(condition);
  }
  for (const Expr& subscript : statement.subscripts) add_reads(subscript);
  const auto kind = statement.reducer == Reducer::None ? Access::Kind::Write : Access::Kind::Update;
  accesses.push_back({site, target_of(statement), kind, domain});
  for (const Expr& condition : statement.term_conditions) {
    add_reads(condition);
    domain.push_back(condition);
  }
  add_reads(statement.value);
  return accesses;
}

std::vector<Access> accesses_to(const std::string& array, const std::vector<Site>& sites) {
  std::vector<Access> accesses;
  for (const Site& site : sites) {
    if (site.statement->array != array && !reads(site, array)) continue;
    for (Access& access : accesses_of(site)) {
      if (access.cell->name == array) accesses.push_back(std::move(access));
    }
  }
  return accesses;
}

Expr second(const std::string& loop) {
  return var(loop + kPrime);
}

std::string Conflict::describe(const std::vector<std::string>& loops) const {
  const Example example = find_example(conditions).value_or(Example{});
  Substitution values;
  for (const auto& [name, value] : example) values[name] = integer(value);
  const std::string cell = to_string(simplify(substitute(first.cell, values)));
  const std::string one = name_instance(first.site, loops, example, "");
  const std::string other = name_instance(second.site, loops, example, kPrime);
  const std::string& id = first.site.statement->id;
  const bool depends_on_data = loads_in(first.cell).size() + loads_in(second.cell).size() > 2;
  if (first.site.statement == second.site.statement && first.kind == second.kind) {
    return fmt::format("iterations {} and {} {}both {} {} in statement {}", one, other,
                       depends_on_data ? "may " : "", verb_of(first), cell, id);
  }
  const auto who = [](const std::string& iteration, const std::string& statement) {
    return iteration == "()" ? "statement " + statement
                             : fmt::format("iteration {} of {}", iteration, statement);
  };
  return fmt::format("{} {}s {}, which {} {}{}{}", who(one, id), verb_of(first), cell,
                     who(other, second.site.statement->id), depends_on_data ? "may " : "", verb_of(second),
                     depends_on_data ? "" : "s");
}

bool Conflict::commutes() const {
  return are_commuting_updates(first, second);
}

std::optional<Conflict> find_conflict(const Program& program, const std::vector<Site>& firsts,
                                      const std::vector<Site>& seconds, const Question& question) {
  std::set<std::string> written;
  for (const auto* sites : {&firsts, &seconds}) {
    for (const Site& site : *sites) written.insert(site.statement->array);
  }
  std::optional<std::set<std::string>> changing;
  const auto find_changing = [&] {
    const Nest& loops = firsts.front().loops;
    changing.emplace();
    for (const Site& site :
         sites_in(question.equal_loops == 0 ? program.body : loops[question.equal_loops - 1]->body)) {
      changing->insert(site.statement->array);
    }
  };
  auto earlier = accesses_by_array(firsts, written);
  for (const auto& [array, later] : accesses_by_array(seconds, written)) {
    // A long body often makes one access again and again, and the solver is asked about it once.
    std::set<std::tuple<size_t, size_t, Expr>> settled;
    const std::vector<Access>& own = earlier[array];
    const std::vector<size_t> first_kinds = number_alike(own);
    const std::vector<size_t> second_kinds = number_alike(later);
    for (size_t i = 0; i < first_kinds.size(); ++i) {
      for (size_t j = 0; j < second_kinds.size(); ++j) {
        const Access& a = own[i];
        const Access& b = later[j];
        if (a.kind == Access::Kind::Read && b.kind == Access::Kind::Read) continue;
        if (question.updates_commute && are_commuting_updates(a, b)) continue;
        if (question.filter && !question.filter(a, b)) continue;
        const Expr related = question.relation ? question.relation(a.site, b.site) : boolean(true);
        if (is_integer(related, 0) || !settled.emplace(first_kinds[i], second_kinds[j], related).second)
          continue;
        if (!changing) find_changing();
        std::vector<Expr> conditions = same_cell(a, b, question.equal_loops, *changing);
        append(conditions, concat(conjuncts(related), program.signature.assumptions));
        if (is_satisfiable(conditions)) return Conflict{a, b, std::move(conditions)};
      }
    }
  }
  return std::nullopt;
}

std::optional<Conflict> carried_conflict(const Program& program, const Loop& loop, const Nest& outer,
                                         const std::string& array) {
  return conflict_across(
      program, loop, outer,
      [&](const Access& a, const Access&) { return array.empty() || a.cell->name == array; }, array);
}

std::optional<Op> atomic_form(const Statement& statement) {
  if (statement.is_reduction() || bytes_of(statement.value->type) < 4) return std::nullopt;
  switch (statement.reducer) {
    case Reducer::Sum: return Op::Add;
    case Reducer::Min: return Op::Min;
    case Reducer::Max: return Op::Max;
    default: return std::nullopt;
  }
}

bool are_atomic_together(const Access& a, const Access& b) {
  const auto is_atomic = [](const Statement& statement) {
    return statement.is_atomic && atomic_form(statement);
  };
  return are_commuting_updates(a, b) && is_atomic(*a.site.statement) && is_atomic(*b.site.statement);
}

bool can_merge_threads(const Site& site) {
  const Statement& statement = *site.statement;
  if (!statement.is_reduction() || statement.tensorized) return false;
  const size_t depth = reduction_depth(site);
  const auto uses_array = [&](const Site& other) {
    return other.statement != &statement &&
           (other.statement->array == statement.array || reads(other, statement.array));
  };
  return depth + statement.reduced.size() == site.loops.size() &&
         std::ranges::none_of(sites_in(site.loops[depth]->body), uses_array);
}

std::optional<Conflict> find_race(const Program& program, const Loop& loop, const Nest& outer,
                                  Mapping mapping) {
  return conflict_across(program, loop, outer, [&](const Access& a, const Access& b) {
    const bool merges = mapping == Mapping::Thread && a.site.statement == b.site.statement &&
                        contains(a.site.statement->reduced, loop.name) && can_merge_threads(a.site);
    return !merges && !are_atomic_together(a, b);
  });
}

Relation runs_before(const std::vector<Site>& sites, size_t equal_loops) {
  std::map<const Statement*, size_t> order;
  for (const Site& site : sites) order.emplace(site.statement, order.size());
  return [order, equal_loops](const Site& a, const Site& b) {
    Expr before = boolean(order.at(a.statement) < order.at(b.statement));
    for (size_t depth = shared_depth(a.loops, b.loops); depth-- > equal_loops;) {
      const std::string& loop = a.loops[depth]->name;
      before =
          disjunction({less(var(loop), second(loop)), conjunction({equal(var(loop), second(loop)), before})});
    }
    return simplify(before);
  };
}

Relation differ_in(const std::vector<std::string>& loops) {
  std::vector<Expr> cases;
  cases.reserve(loops.size());
  // One direction is enough, since the callers ask about both orders of each pair.
  for (const std::string& loop : loops) cases.push_back(less(var(loop), second(loop)));
  return [differ = disjunction(cases)](const Site&, const Site&) { return differ; };
}

size_t scope_depth(const std::string& array, const Nest& loops) {
  const auto owner =
      std::ranges::find_if(loops, [&](const Loop* loop) { return contains(loop->locals, array); });
  return owner == loops.end() ? 0 : owner - loops.begin() + 1;
}

}  // namespace tw
