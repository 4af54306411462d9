// precompute f at i0:   for i0                          for i0
//                         for i1: y = f(8*i0 + i1)  to    for f_0 in 0..9: f[f_0] = f(8*i0 + f_0)
//                           - f(8*i0 + i1 + 1)            for i1: y = f[i1] - f[i1 + 1]
//
// The front end has expanded the rule, and noted each use. One of them gives the formula back, with its
// arguments and any other inner loops as variables, and all the uses that this formula fits share one buffer.
// That is filled wherever the formula can be evaluated. Right if its inputs keep their values until the uses.
#include "steps/precompute.h"

#include "analysis/footprint.h"
#include "analysis/readable.h"
#include "steps/edit.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

struct Use {
  Site site;
  RuleUse rule;
  std::vector<Expr> point;  // the values of a Formula's variables
};

struct Formula {
  Expr value;
  std::vector<size_t> arguments;   // the first variables stand for these arguments of the rule,
  std::vector<std::string> loops;  // and the rest for these loops

  [[nodiscard]] size_t rank() const { return arguments.size() + loops.size(); }
};

Expr axis_variable(size_t axis) {
  return second(std::to_string(axis));
}

Expr at_point(const Expr& expr, const std::vector<Expr>& point) {
  Substitution values;
  for (size_t axis = 0; axis < point.size(); ++axis) values[axis_variable(axis)->name] = point[axis];
  return simplify(substitute(expr, values));
}

// A rule of loop variables alone dissolves in the sums around it. This gives how often `index` holds it.
int64_t multiple_in(const Expr& index, const Expr& part) {
  const LinearForm whole = linear_form(index);
  std::set<int64_t> multiples;
  for (const auto& [atom, coefficient] : linear_form(part).terms) {
    const auto found = whole.terms.find(atom);
    multiples.insert(
        found != whole.terms.end() && found->second % coefficient == 0 ? found->second / coefficient : 0);
  }
  return multiples.size() == 1 ? *multiples.begin() : 0;
}

// Subscripts stay as they are, so that they can still be reasoned about.
Expr replaced(const Expr& expr, const Expr& value, const Expr& element) {
  if (value->type != Type::Index && expr == value) return element;
  if (value->type == Type::Index && expr->op == Op::Cast && expr[0]->type == Type::Index) {
    const int64_t multiple = multiple_in(expr[0], value);
    if (multiple != 0)
      return cast(expr->type, simplify(expr[0] + (cast(Type::Index, element) - value) * multiple));
  }
  return map_operands(expr, [&](const Expr& operand) { return replaced(operand, value, element); });
}

bool holds(const Expr& expr, const Expr& value) {
  return replaced(expr, value, load("'", value->type == Type::Index ? Type::I64 : value->type, {})) != expr;
}

std::vector<Use> find_uses(Program& program, const std::string& rule, const Path& path) {
  const Place place = place_of(program, path);
  std::vector<Use> uses;
  for (const Site& site : sites_in(place.node(), place.outer)) {
    for (const RuleUse& use : site.statement->rule_uses) {
      if (use.rule == rule && holds(site.statement->value, use.value)) uses.push_back({site, use});
    }
  }
  return uses;
}

// Also gives the inner loops in terms of the formula's variables.
std::pair<Formula, Substitution> formula_of(const Use& use, size_t depth) {
  const Nest inner = slice(use.site.loops, depth);
  Formula formula{use.rule.value};
  Substitution solved;
  const auto solve = [&](const std::string& loop, const Expr& value) {
    for (auto& [name, known] : solved) known = simplify(substitute(known, {{loop, value}}));
    solved[loop] = value;
    formula.value = simplify(substitute(formula.value, {{loop, value}}));
  };
  for (size_t number = 0; number < use.rule.arguments.size(); ++number) {
    const Expr argument = simplify(substitute(use.rule.arguments[number], solved));
    const LinearForm form = linear_form(argument);
    const auto loop = std::find_if(inner.rbegin(), inner.rend(), [&](const Loop* it) {
      return std::abs(form.coefficient(it->name)) == 1 && !form.hides(it->name) &&
             mentions(formula.value, it->name);
    });
    if (loop == inner.rend() || !loads_in(argument).empty()) continue;
    const std::string& name = (*loop)->name;
    solve(name, simplify(var(name) + (axis_variable(formula.rank()) - argument) * form.coefficient(name)));
    formula.arguments.push_back(number);
  }
  for (const Loop* loop : inner) {
    if (!mentions(formula.value, loop->name)) continue;
    solve(loop->name, axis_variable(formula.rank()));
    formula.loops.push_back(loop->name);
  }
  return {formula, solved};
}

// Sets the use's point, if the formula fits it.
bool fit(const Formula& formula, Use& use) {
  for (const size_t number : formula.arguments) {
    if (number >= use.rule.arguments.size()) return false;
    use.point.push_back(use.rule.arguments[number]);
  }
  for (const std::string& loop : formula.loops) {
    if (!use.site.depth_of(loop)) return false;
    use.point.push_back(var(loop));
  }
  return at_point(formula.value, use.point) == simplify(use.rule.value);
}

Box box_around(const std::vector<Use>& uses, size_t depth) {
  Box box;
  for (size_t axis = 0; axis < uses.front().point.size(); ++axis) {
    Expr low;
    Expr high;
    bool is_bounded = true;
    for (const Use& use : uses) {
      const Expr from = lower_bound(use.point[axis], slice(use.site.loops, depth));
      const Expr to = upper_bound(use.point[axis], slice(use.site.loops, depth));
      is_bounded = is_bounded && from && to && loads_in(from).empty();
      if (!is_bounded) break;
      low = low ? simplify(minimum(low, from)) : from;
      high = high ? simplify(maximum(high, to)) : to;
    }
    const Expr extent =
        is_bounded ? upper_bound(simplify(high - low + 1), slice(uses.front().site.loops, 0, depth)) : Expr();
    if (!extent || !loads_in(extent).empty()) {
      refuse(fmt::format("the buffer needs an element for each value of {}, whose range depends on data",
                         to_string(uses.front().point[axis])),
             "Precompute it at a loop further in");
    }
    box.origin.push_back(low);
    box.extent.push_back(extent);
  }
  return box;
}

// Holds where all that evaluating `expr` reads exists and has a value.
Expr is_computable(const Program& program, const Expr& expr, EarlyRead read) {
  if (certain_loads(expr).size() == loads_in(expr).size()) {
    if (const auto conditions = conditions_to_read(program, expr, read)) return conjunction(*conditions);
    refuse(fmt::format("{} might be evaluated before what it reads is written", to_string(expr)),
           "Precompute it at a loop further in");
  }
  std::vector<Expr> parts;
  for (size_t number = 0; number < expr->operands.size(); ++number) {
    Expr is_needed = boolean(true);
    if (is_lazy(expr->op) && number > 0)
      is_needed = expr->op == Op::Or || number == 2 ? negation(expr[0]) : expr[0];
    const Expr part =
        is_computable(program, expr[number], {read.next, read.depth, concat(read.facts, {is_needed})});
    parts.push_back(disjunction({negation(is_needed), part}));
    read.facts.push_back(parts.back());
  }
  if (expr->op == Op::Load) {
    refuse(fmt::format("the subscripts of {} read arrays under a condition", to_string(expr)),
           "Leave the rule as it is");
  }
  return simplify(conjunction(parts));
}

// A reduction in the rule is a statement of its own, whose result has to be there for the whole tile.
void part_from_inputs(Program& program, const std::string& rule, const Path& path) {
  const size_t depth = path.depth + 1;
  std::map<std::string, size_t> owners;
  for (const auto& [site, use, point] : find_uses(program, rule, path)) {
    size_t& owner = owners[site.statement->id];
    for (const Expr& cell : loads_in(use.value)) owner = std::max(owner, scope_depth(cell->name, site.loops));
  }
  for (const auto& [id, owner] : owners) {
    for (size_t level = owner; level-- > depth;)
      cut_loop(program, {id, level}, place_of(program, {id, level + 1}).index);
  }
}

void require_stable(const Program& program, const std::vector<Use>& uses, const Place& first) {
  const size_t depth = first.outer.size();
  std::vector<Site> later;
  for (size_t index = first.index; index < first.siblings->size(); ++index)
    append(later, sites_in((*first.siblings)[index], first.outer));
  for (const Use& use : uses) {
    const std::vector<Expr> inputs = loads_in(use.rule.value);
    const Question overwritten{.equal_loops = depth,
                               .relation = runs_before(later, depth),
                               .filter = [&](const Access&, const Access& read) {
                                 return read.kind == Access::Kind::Read && contains(inputs, read.cell);
                               }};
    if (const auto conflict = find_conflict(program, later, {use.site}, overwritten))
      refuse(conflict->describe() + " afterwards", "Precompute it at a loop further in");
    for (const Expr& cell : inputs) {
      if (scope_depth(cell->name, use.site.loops) > depth)
        refuse(cell->name + " exists only in an inner loop", "Precompute it at a loop further in");
    }
  }
}

// The uses of other rules inside this one go with it.
std::vector<RuleUse> inner_uses(const Use& use, const std::function<Expr(const Expr&)>& moved) {
  std::vector<RuleUse> inner;
  for (RuleUse other : use.site.statement->rule_uses) {
    if (other.rule == use.rule.rule || !holds(use.rule.value, other.value)) continue;
    other.value = moved(other.value);
    std::ranges::transform(other.arguments, other.arguments.begin(), moved);
    inner.push_back(std::move(other));
  }
  return inner;
}

// Serves the first of the uses, and those that its formula fits.
void fill_buffer(Program& program, std::vector<Use> uses, size_t depth, const std::string& name,
                 Memory memory) {
  const std::pair<Formula, Substitution> found = formula_of(uses.front(), depth);
  const Formula& formula = found.first;
  std::vector<Use> served;
  for (Use& use : uses) {
    if (fit(formula, use)) served.push_back(std::move(use));
  }
  if (served.empty()) refuse("the rule's arguments are too intricate", "Try `extract` on the statement");
  const Use& first = served.front();
  const Place place = place_of(program, {first.site.statement->id, depth});
  require_stable(program, served, place);

  const Box box = box_around(served, depth);
  std::vector<Loop> loops(formula.rank());
  Nest nest;
  std::vector<Expr> subscripts;
  std::vector<Expr> point;
  for (size_t axis = 0; axis < loops.size(); ++axis) {
    loops[axis] = {.name = fresh_name(fmt::format("{}_{}", name, axis), names_in(program)),
                   .begin = integer(0),
                   .end = box.extent[axis]};
    nest.push_back(&loops[axis]);
    subscripts.push_back(var(loops[axis].name));
    point.push_back(box.origin[axis] + subscripts.back());
  }
  const Expr value = at_point(formula.value, point);
  const Type type = value->type == Type::Index ? Type::I64 : value->type;
  const EarlyRead read{first.site, depth, bounds_of(concat(place.outer, nest))};
  Statement fill{.id = name,
                 .array = name,
                 .subscripts = subscripts,
                 .value = cast(type, value),
                 .conditions = tidy_conditions({is_computable(program, value, read)}),
                 .origin = first.site.statement->origin,
                 .rule_uses = inner_uses(first, [&](const Expr& expr) {
                   return at_point(substitute(expr, found.second), point);
                 })};

  for (const Use& use : served) {
    Statement& statement = statement_of(program, use.site.statement->id);
    const Expr element = load(name, type, box.offsets(load(name, type, use.point)));
    std::erase_if(statement.rule_uses, [&](const RuleUse& other) { return other.value == use.rule.value; });
    statement.value = replaced(statement.value, use.rule.value, element);
    for (RuleUse& other : statement.rule_uses) other.value = replaced(other.value, use.rule.value, element);
  }
  add_temporary(program, name, {.type = type, .shape = box.extent, .memory = memory}, place.parent);
  place.insert_before(wrap(nest, std::move(fill)));
}

}  // namespace

std::vector<std::string> rules_in(const Program& program) {
  std::set<std::string> rules;
  for (const Site& site : sites_in(program.body)) {
    for (const RuleUse& use : site.statement->rule_uses) rules.insert(use.rule);
  }
  return {rules.begin(), rules.end()};
}

void steps::precompute(Program& program, StepArguments& arguments) {
  const std::string rule = arguments.word("a rule");
  if (const std::vector<std::string> rules = rules_in(program); !contains(rules, rule)) {
    refuse(fmt::format("no statement uses a rule `{}`", rule),
           rules.empty() ? "Define it with `:=`, or try `extract`" : "Choose from " + listing(rules, "and"));
  }
  arguments.expect("at");
  const Path path = arguments.loop([&](const Site& site) {
    return std::ranges::count(site.statement->rule_uses, rule, &RuleUse::rule) > 0;
  });
  const BufferName buffer = arguments.new_buffer(rule + "_tile");
  if (buffer.layout) arguments.refuse_usage("the buffer's axes are the rule's arguments, in their order");
  const Memory memory = arguments.memory().value_or(Memory::Automatic);

  part_from_inputs(program, rule, path);
  std::vector<Use> uses = find_uses(program, rule, path);
  if (uses.empty()) {
    refuse(fmt::format("no value in loop {} uses the rule {}", place_of(program, path).loop().name, rule),
           "Name a loop around a use that is no subscript or condition");
  }
  for (; !uses.empty(); uses = find_uses(program, rule, path)) {
    std::set<std::string> taken = names_in(program);
    taken.merge(statement_ids(program));
    fill_buffer(program, std::move(uses), path.depth + 1, fresh_name(buffer.name, taken), memory);
  }
}

}  // namespace tw
