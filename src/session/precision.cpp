#include "session/precision.h"

#include <algorithm>

#include "ir/tree.h"
#include "support/error.h"
#include "support/text.h"
#include "targets/atoms.h"

namespace tw {
namespace {

const std::vector<std::string>& precision_names() {
  static const std::vector<std::string> names{"default", "split", "tf32"};  // in the order of Precision
  return names;
}

bool multiplies_in_tf32(const Site& site) {
  const std::optional<Tensorized>& mark = site.statement->tensorized;
  return mark && atom_named(mark->atom)->takes(Type::F32);
}

}  // namespace

std::string_view name_of(Precision precision) {
  return precision_names().at(static_cast<size_t>(precision));
}

Precision parse_precision(std::string_view name) {
  const std::vector<std::string>& names = precision_names();
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    fail("the precision is {}, not `{}`.{}", listing(names, "or"), name, did_you_mean(name, names));
  }
  return static_cast<Precision>(found - names.begin());
}

bool uses_tensor_cores(const Program& program) {
  return std::ranges::any_of(sites_in(program.body),
                             [](const Site& site) { return site.statement->tensorized.has_value(); });
}

bool has_step(const Plan& plan, std::string_view name) {
  return std::ranges::any_of(plan.schedule, [&](const Step& step) { return step.words.front() == name; });
}

Precision precision_used(const Plan& plan) {
  if (std::ranges::any_of(sites_in(plan.program.body), multiplies_in_tf32)) return Precision::Tf32;
  return has_step(plan, "split_operands") ? Precision::Split : Precision::Default;
}

std::set<Type> float_types_of(const Program& program) {
  std::set<Type> types;
  for (const Site& site : sites_in(program.body)) {
    for (const Expr& expr : expressions_of(*site.statement)) {
      visit(expr, [&](const Expr& node) {
        if (is_float(node->type)) types.insert(node->type);
      });
    }
  }
  return types;
}

std::string precision_of(const Program& program, Precision used) {
  std::vector<std::string> names;
  for (const Type type : float_types_of(program)) {
    names.emplace_back(type == Type::F32 && used != Precision::Default ? name_of(used) : name_of(type));
  }
  return names.empty() ? "exact" : join(names, "+");
}

}  // namespace tw
