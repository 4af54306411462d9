// narrow p bf16:   p[i,k] = f(..);  c = sum(k, p[i,k] * f32(v[k,j]))
//        becomes   p[i,k] = bf16(f(..));  c = sum(k, f32(p[i,k]) * f32(v[k,j]))
//
// This rounds, which a schedule may do to an operand whose fellow has that type already. It is also right for
// values that the type holds exactly, such as i8 weights or the magnitudes of bf16 numbers.
#include "analysis/matrix_product.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw {
namespace {

bool has_fellow_of(const Statement& statement, const std::string& array, Type type) {
  const Expr& term = statement.value;
  if (statement.reducer != Reducer::Sum || term->op != Op::Mul) return false;
  const auto pairs = [&](const Expr& own, const Expr& fellow) {
    return own->op == Op::Load && own->name == array && operand_load(fellow) &&
           operand_load(fellow)->type == type;
  };
  return pairs(term[0], term[1]) || pairs(term[1], term[0]);
}

// An element that was only widened, or chosen beside a border of zeros, stays a plain copy.
Expr narrowed(const Expr& value, Type type) {
  if (value->op == Op::Cast && value[0]->type == type) return value[0];
  if (value->op == Op::Select && value[2] == real(0, Type::F32) && operand_load(value[1]))
    return select(value[0], narrowed(value[1], type), real(0, type));
  return cast(type, value);
}

}  // namespace

void steps::narrow(Program& program, StepArguments& arguments) {
  const std::string array = arguments.temporary();
  const Type type = type_named(arguments.word("a type")).value_or(Type::F32);
  if (!is_half(type)) arguments.refuse_usage("the type is f16 or bf16");
  const std::vector<Site> sites = sites_in(program.body);
  const auto writer = std::ranges::find(sites, array, [](const Site& site) { return site.statement->array; });
  if (program.type_of(array) != Type::F32 || writer == sites.end() ||
      writer->statement->reducer != Reducer::None) {
    refuse(fmt::format("{} is no f32 temporary that an assignment writes", array),
           fmt::format("Try `stage {} at LOOP in STATEMENT`, and narrow the copy", array));
  }
  require_sole_definition(program, *writer, "narrowed");

  Statement& definition = statement_of(program, writer->statement->id);
  for (const Site& site : is_exact_in(definition.value, type) ? std::vector<Site>{} : sites) {
    if (!reads(site, array) || has_fellow_of(*site.statement, array, type)) continue;
    refuse(
        fmt::format(
            "{} does not multiply {} by an element of type {}, so rounding it would change the precision",
            site.statement->id, array, name_of(type)),
        fmt::format("Try `stage {} at LOOP in STATEMENT` for the product alone, and narrow the copy", array));
  }
  change_expressions(program.body, [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) {
      return node->op == Op::Load && node->name == array ? cast(Type::F32, load(array, type, node->operands))
                                                         : node;
    });
  });
  definition.value = narrowed(definition.value, type);
  program.temporaries.at(array).type = type;
}

}  // namespace tw
