#include "ir/tree.h"

#include "support/algorithm.h"

namespace tw {
namespace {

void collect_sites(const Node& node, Nest& outer, std::vector<Site>& sites) {
  if (const Statement* statement = node.statement()) {
    sites.push_back({outer, statement});
    return;
  }
  outer.push_back(node.loop());
  for (const Node& child : node.loop()->body) collect_sites(child, outer, sites);
  outer.pop_back();
}

void visit_loops(const Body& body, Nest& outer,
                 const std::function<void(const Loop&, const Nest&)>& visitor) {
  for (const Node& node : body) {
    if (const Loop* loop = node.loop()) {
      visitor(*loop, outer);
      outer.push_back(loop);
      visit_loops(loop->body, outer, visitor);
      outer.pop_back();
    }
  }
}

// The highest (or lowest) value of `index` over one loop, by following how each part grows with it.
Expr bound_over(const Expr& index, const Loop& loop, bool highest) {
  if (!mentions(index, loop.name)) return index;
  const LinearForm form = linear_form(index);
  Expr sum = integer(form.offset);
  for (const auto& [atom, coefficient] : form.terms) {
    const bool up = highest == (coefficient > 0);
    const bool by_constant = atom->operands.size() == 2 && as_integer(atom[1]) > 0;
    Expr end;
    if (!mentions(atom, loop.name)) {
      end = atom;
    } else if (atom->op == Op::Var) {
      end = up ? loop.end - 1 : loop.begin;
    } else if (atom->op == Op::Mod && by_constant) {
      end = up ? atom[1] - 1 : integer(0);
    } else if (atom->op == Op::Min || atom->op == Op::Max || (atom->op == Op::FloorDiv && by_constant)) {
      const Expr a = bound_over(atom[0], loop, up);
      const Expr b = bound_over(atom[1], loop, up);
      if (a && b) end = binary(atom->op, a, b);
      if (!end && atom->op == (up ? Op::Min : Op::Max)) end = a ? a : b;
    }
    if (!end) return {};
    sum = sum + end * coefficient;
  }
  return simplify(sum);
}

Expr bound_over(Expr index, const Nest& loops, bool highest) {
  for (auto loop = loops.rbegin(); loop != loops.rend() && index; ++loop)
    index = bound_over(index, **loop, highest);
  return index;
}

// `change` is shown only loads that the statement still makes, since it may know what becomes of no others.
void change_rule_uses(Statement& statement, const std::function<Expr(const Expr&)>& change) {
  std::set<Expr> made;
  for (const Expr& expr : expressions_of(statement)) {
    for (const Expr& cell : loads_in(expr)) made.insert(cell);
  }
  const auto is_stale = [&](const Expr& expr) {
    return !std::ranges::all_of(loads_in(expr), [&](const Expr& cell) { return made.contains(cell); });
  };
  std::erase_if(statement.rule_uses, [&](const RuleUse& use) {
    return is_stale(use.value) || std::ranges::any_of(use.arguments, is_stale);
  });
  for (RuleUse& use : statement.rule_uses) {
    use.value = change(use.value);
    for (Expr& argument : use.arguments) argument = change(argument);
  }
}

}  // namespace

std::optional<size_t> Site::depth_of(const std::string& loop) const {
  const auto found = std::ranges::find(loops, loop, &Loop::name);
  if (found == loops.end()) return std::nullopt;
  return found - loops.begin();
}

bool Site::is_inside(const Loop& loop) const {
  return contains(loops, &loop);
}

std::vector<Site> sites_in(const Body& body, const Nest& outer) {
  std::vector<Site> sites;
  Nest loops = outer;
  for (const Node& node : body) collect_sites(node, loops, sites);
  return sites;
}

std::vector<Site> sites_in(const Node& node, const Nest& outer) {
  std::vector<Site> sites;
  Nest loops = outer;
  collect_sites(node, loops, sites);
  return sites;
}

size_t shared_depth(const Nest& a, const Nest& b) {
  return std::ranges::mismatch(a, b).in1 - a.begin();
}

Nest slice(const Nest& loops, size_t from, size_t to) {
  return {loops.begin() + static_cast<ptrdiff_t>(from),
          loops.begin() + static_cast<ptrdiff_t>(std::min(to, loops.size()))};
}

std::vector<std::string> names_of(const Nest& loops) {
  std::vector<std::string> names;
  names.reserve(loops.size());
  for (const Loop* loop : loops) names.push_back(loop->name);
  return names;
}

Node wrap(const Nest& loops, Statement statement) {
  Node nest = std::move(statement);
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    Loop copy{.name = (*loop)->name, .begin = (*loop)->begin, .end = (*loop)->end, .marks = (*loop)->marks};
    copy.marks.prefetches.clear();
    copy.body.push_back(std::move(nest));
    nest = std::move(copy);
  }
  return nest;
}

bool mentions(const Expr& expr, const Nest& loops) {
  return std::ranges::any_of(loops, [&](const Loop* loop) { return mentions(expr, loop->name); });
}

void for_each_loop(Body& body, const std::function<void(Loop&)>& visitor) {
  for (Node& node : body) {
    if (Loop* loop = node.loop()) {
      visitor(*loop);
      for_each_loop(loop->body, visitor);
    }
  }
}

void for_each_statement(Body& body, const std::function<void(Statement&)>& visitor) {
  for (Node& node : body) {
    if (Loop* loop = node.loop()) {
      for_each_statement(loop->body, visitor);
    } else {
      visitor(*node.statement());
    }
  }
}

void for_each_loop(const Body& body, const std::function<void(const Loop&, const Nest&)>& visitor) {
  Nest outer;
  visit_loops(body, outer, visitor);
}

bool has_loop(const Body& body, const std::function<bool(const Loop&)>& wanted) {
  return std::ranges::any_of(body, [&](const Node& node) {
    return node.loop() != nullptr && (wanted(*node.loop()) || has_loop(node.loop()->body, wanted));
  });
}

void erase_statements(Body& body, const std::function<bool(const Statement&)>& unwanted) {
  for (Node& node : body) {
    if (Loop* loop = node.loop()) erase_statements(loop->body, unwanted);
  }
  std::erase_if(body, [&](const Node& node) {
    return node.loop() != nullptr ? node.loop()->body.empty() : unwanted(*node.statement());
  });
}

std::vector<Expr> expressions_of(const Statement& statement) {
  return concat(concat(statement.conditions, statement.term_conditions),
                concat(statement.subscripts, {statement.value}));
}

void change_expressions(Statement& statement, const std::function<Expr(const Expr&)>& change) {
  if (!statement.rule_uses.empty()) change_rule_uses(statement, change);
  for (auto* list : {&statement.subscripts, &statement.conditions, &statement.term_conditions}) {
    for (Expr& expr : *list) expr = change(expr);
  }
  statement.value = change(statement.value);
}

void change_expressions(Body& body, const std::function<Expr(const Expr&)>& change) {
  for_each_loop(body, [&](Loop& loop) {
    loop.begin = change(loop.begin);
    loop.end = change(loop.end);
  });
  for_each_statement(body, [&](Statement& statement) { change_expressions(statement, change); });
}

void substitute(Body& body, const Substitution& values) {
  change_expressions(body, [&](const Expr& expr) {
    const Expr changed = substitute(expr, values);
    return changed == expr ? expr : simplify(changed);
  });
}

void rename_loop(Loop& loop, const std::string& name) {
  substitute(loop.body, {{loop.name, var(name)}});
  for_each_statement(loop.body,
                     [&](Statement& statement) { std::ranges::replace(statement.reduced, loop.name, name); });
  loop.name = name;
}

bool is_lazy(Op op) {
  return op == Op::Select || op == Op::And || op == Op::Or;
}

std::vector<Expr> certain_loads(const Expr& expr) {
  std::vector<Expr> loads;
  if (expr->op == Op::Load) loads.push_back(expr);
  for (size_t i = 0; i < (is_lazy(expr->op) ? 1 : expr->operands.size()); ++i)
    append(loads, certain_loads(expr[i]));
  return loads;
}

std::vector<Expr> factors_of(const Expr& term) {
  if (term->op != Op::Mul || term->type == Type::Index) return {term};
  return concat(factors_of(term[0]), factors_of(term[1]));
}

Expr target_of(const Statement& statement) {
  return load(statement.array, statement.value->type, statement.subscripts);
}

std::vector<Expr> loads_of(const Site& site) {
  std::vector<Expr> loads;
  for (const Loop* loop : site.loops) append(loads, concat(loads_in(loop->begin), loads_in(loop->end)));
  for (const Expr& expr : expressions_of(*site.statement)) append(loads, loads_in(expr));
  return loads;
}

std::vector<Expr> cells_of(const Site& site) {
  return concat(loads_of(site), {target_of(*site.statement)});
}

bool reads(const Site& site, const std::string& array) {
  return std::ranges::any_of(loads_of(site), [&](const Expr& access) { return access->name == array; });
}

namespace {

Expr change_loads(const Expr& expr, const std::string& array,
                  const std::function<Expr(const Expr&)>& change) {
  return rewrite(expr, [&](const Expr& node) {
    return node->op == Op::Load && node->name == array ? change(node) : node;
  });
}

}  // namespace

void change_accesses(Statement& statement, const std::string& array,
                     const std::function<Expr(const Expr&)>& change) {
  change_expressions(statement, [&](const Expr& expr) { return change_loads(expr, array, change); });
  if (statement.array != array) return;
  const Expr target = change(target_of(statement));
  statement.array = target->name;
  statement.subscripts = target->operands;
}

void change_accesses(Body& body, const std::string& array, const std::function<Expr(const Expr&)>& change) {
  for_each_loop(body, [&](Loop& loop) {
    loop.begin = change_loads(loop.begin, array, change);
    loop.end = change_loads(loop.end, array, change);
  });
  for_each_statement(body, [&](Statement& statement) { change_accesses(statement, array, change); });
}

void add_guard(Statement& statement, const Expr& condition) {
  for (const Expr& part : tidy_conditions({condition})) {
    const bool on_terms =
        std::ranges::any_of(statement.reduced, [&](const std::string& loop) { return mentions(part, loop); });
    std::vector<Expr>& list = on_terms ? statement.term_conditions : statement.conditions;
    if (contains(list, part)) continue;
    // Tests of indices go before tests of data, whose loads they may protect.
    list.insert(std::ranges::find_if(list, [](const Expr& other) { return !loads_in(other).empty(); }), part);
  }
}

std::vector<Expr> tidy_conditions(const std::vector<Expr>& conditions, const Ranges& ranges) {
  std::vector<Expr> tidy;
  for (const Expr& condition : conditions) {
    for (const Expr& part : conjuncts(simplify(condition, ranges))) append_unique(tidy, part);
  }
  return tidy;
}

Expr extent_of(const Loop& loop) {
  return simplify(loop.end - loop.begin);
}

std::optional<int64_t> constant_extent(const Loop& loop) {
  const auto extent = as_integer(extent_of(loop));
  return extent ? std::optional(std::max<int64_t>(*extent, 0)) : std::nullopt;
}

void add_range(Ranges& ranges, const std::string& name, const Expr& begin, const Expr& end) {
  const Interval range{interval_of(begin, ranges).low, interval_of(end - 1, ranges).high};
  // The body of an empty loop never runs, but an empty interval would let nonsense be derived in it.
  ranges[var(name)] = {range.low, std::max(range.low, range.high)};
}

Ranges ranges_of(const Nest& loops) {
  Ranges ranges;
  for (const Loop* loop : loops) add_range(ranges, loop->name, loop->begin, loop->end);
  return ranges;
}

std::vector<Expr> bounds_of(const Nest& loops) {
  std::vector<Expr> bounds;
  for (const Loop* loop : loops) {
    bounds.push_back(less_equal(loop->begin, var(loop->name)));
    bounds.push_back(less(var(loop->name), loop->end));
  }
  return bounds;
}

Expr upper_bound(const Expr& index, const Nest& loops) {
  return bound_over(index, loops, true);
}

Expr lower_bound(const Expr& index, const Nest& loops) {
  return bound_over(index, loops, false);
}

std::optional<int64_t> constant_size(const std::vector<Expr>& shape) {
  int64_t size = 1;
  for (const Expr& length : shape) {
    const auto value = as_integer(length);
    if (!value) return std::nullopt;
    // Saturates with room to spare, so that callers can still turn it into bytes and add up.
    constexpr int64_t kHuge = int64_t{1} << 50;
    size = *value > kHuge / std::max<int64_t>(size, 1) ? kHuge : size * std::max<int64_t>(*value, 0);
  }
  return size;
}

std::set<std::string> names_in(const Program& program) {
  std::set<std::string> names;
  for (const Size& size : program.signature.sizes) names.insert(size.name);
  for (const ScalarArgument& scalar : program.signature.scalars) names.insert(scalar.name);
  for (const ArrayArgument& array : program.signature.arrays) names.insert(array.name);
  for (const auto& [name, temporary] : program.temporaries) names.insert(name);
  for_each_loop(program.body, [&](const Loop& loop, const Nest& /*outer*/) { names.insert(loop.name); });
  return names;
}

std::set<std::string> statement_ids(const Program& program) {
  std::set<std::string> ids;
  for (const Site& site : sites_in(program.body)) ids.insert(site.statement->id);
  return ids;
}

std::string fresh_name(const std::string& wanted, const std::set<std::string>& taken) {
  std::string name = wanted;
  for (int number = 2; taken.contains(name); ++number) name = wanted + "_" + std::to_string(number);
  return name;
}

}  // namespace tw
