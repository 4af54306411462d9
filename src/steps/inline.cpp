// inline t:   t[i] = f(i);  y[j] = t[j + 1]   becomes   y[j] = f(j + 1)
//
// Right if each element has one definition, whose inputs keep their values until the element is read.
#include "analysis/footprint.h"
#include "steps/definitions.h"

namespace tw {

void inline_definition(Program& program, const std::string& id) {
  const Site producer = site_of(program, id);
  require_sole_definition(program, producer, "inlined");
  const Statement definition = *producer.statement;
  if (definition.is_reduction()) {
    refuse(id + " is a reduction, which needs loops of its own", fmt::format("Try `compute_at {} LOOP`", id));
  }

  const size_t depth = scope_depth(definition.array, producer.loops);
  const Nest own_loops = slice(producer.loops, depth);
  const auto inverse = solve_subscripts(definition.subscripts, definition.subscripts, own_loops);
  if (!inverse || inverse->size() != own_loops.size()) {
    refuse(fmt::format("the subscripts of {} do not tell which iteration of {} wrote an element",
                       to_string(target_of(definition)), id),
           "Inline it before its loops are split");
  }
  std::vector<Site> readers = sites_in(program.body);
  std::erase_if(readers, [&](const Site& site) { return !reads(site, definition.array); });
  if (!readers.empty()) require_stable_inputs(program, producer, readers, depth);

  change_expressions(program.body, [&](const Expr& expr) {
    const Expr inlined = rewrite(expr, [&](const Expr& node) {
      if (node->op != Op::Load || node->name != definition.array) return node;
      return substitute(
          definition.value,
          solve_subscripts(definition.subscripts, node->operands, own_loops).value_or(Substitution{}));
    });
    return inlined == expr ? expr : simplify(inlined);
  });
  erase_statements(program.body, [&](const Statement& statement) { return statement.id == id; });
  disown(program, definition.array);
  program.temporaries.erase(definition.array);
}

void steps::inline_statement(Program& program, StepArguments& arguments) {
  inline_definition(program, arguments.statement());
}

}  // namespace tw
