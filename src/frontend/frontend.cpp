// The front end's passes, in order, and the assembly of their results into a Program.
#include "frontend/frontend.h"

#include <filesystem>

#include "analysis/updates.h"
#include "frontend/bounds.h"
#include "frontend/conflicts.h"
#include "frontend/duplicates.h"
#include "frontend/inames.h"
#include "frontend/names.h"
#include "frontend/nesting.h"
#include "frontend/parser.h"
#include "frontend/reducers.h"
#include "frontend/rules.h"
#include "frontend/translate.h"
#include "frontend/types.h"
#include "ir/tree.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace frontend {
namespace {

std::string identifier_from(const std::string& path) {
  std::string name;
  for (const char byte : std::filesystem::path(path).stem().string()) {
    if (is_identifier(std::string{'_', byte})) {
      name += byte;
    } else if (!name.empty() && !name.ends_with('_')) {
      name += '_';
    }
  }
  while (name.ends_with('_')) name.pop_back();
  if (name.empty()) return "kernel";
  return is_identifier(name) ? name : "kernel_" + name;
}

Signature make_signature(const Kernel& kernel, const Shapes& shapes) {
  Signature signature{.assumptions = tidy_conditions(kernel.assumptions.exprs)};
  for (const std::string& name : concat(kernel.names_with(Role::Size), shapes.new_sizes))
    signature.sizes.push_back({name});
  for (const auto& [array, assumptions] : shapes.assumptions) append(signature.assumptions, assumptions);
  for (const std::string& name : kernel.names_with(Role::Scalar)) {
    signature.scalars.push_back({name, kernel.symbols.at(name).type.value()});
  }
  for (const std::string& name : kernel.names_with(Role::Array)) {
    const Symbol& symbol = kernel.symbols.at(name);
    signature.arrays.push_back({name, symbol.type.value(), shapes.of_array.at(name), !symbol.readers.empty(),
                                !symbol.writers.empty()});
  }
  std::stable_partition(signature.arrays.begin(), signature.arrays.end(),
                        [](const ArrayArgument& array) { return !array.written; });
  return signature;
}

std::map<std::string, Temporary> make_temporaries(const std::vector<Task>& tasks, const Shapes& shapes,
                                                  const Homes& homes) {
  std::map<std::string, Temporary> temporaries;
  for (const Task& task : tasks) {
    const std::string& name = task.statement.array;
    if (!homes.contains(name)) continue;
    temporaries[name].type = task.statement.value->type;
    if (shapes.of_array.contains(name))
      temporaries[name].shape = remaining_axes(shapes.of_array.at(name), homes.at(name));
  }
  return temporaries;
}

Statement finish_statement(Statement statement, const Homes& homes) {
  const auto drop_axes = [&](const Expr& node) {
    const auto home = node->op == Op::Load ? homes.find(node->name) : homes.end();
    return home == homes.end() ? node
                               : load(node->name, node->type, remaining_axes(node->operands, home->second));
  };
  change_expressions(statement, [&](const Expr& expr) { return rewrite(expr, drop_axes); });
  statement.subscripts = drop_axes(target_of(statement))->operands;
  recognise_update(statement);
  return statement;
}

Body make_body(std::vector<Task> tasks, const Homes& homes) {
  std::map<size_t, std::vector<std::string>> locals;
  for (const auto& [name, home] : homes) {
    if (home.depth > 0) locals[home.loop_id].push_back(name);
  }
  Body root;
  for (size_t i = 0; i < tasks.size(); ++i) {
    Task& task = tasks[i];
    const size_t open = i > 0 ? shared_depth(tasks[i - 1], task) : 0;
    Body* body = &root;
    for (size_t depth = 0; depth < task.loop_ids.size(); ++depth) {
      const Range& range = task.space->loops[depth];
      if (depth >= open) {
        body->emplace_back(Loop{.name = range.iname,
                                .begin = range.begin,
                                .end = range.end,
                                .locals = locals[task.loop_ids[depth]]});
      }
      body = &body->back().loop()->body;
    }
    body->emplace_back(finish_statement(std::move(task.statement), homes));
  }
  return root;
}

void apply_layouts(const Kernel& kernel, Program& program) {
  for (const ArgumentDeclaration& declaration : kernel.declarations) {
    if (!declaration.layout) continue;
    const Word& name = declaration.name;
    const WrittenLayout& layout = *declaration.layout;
    if (!kernel.is(Role::Array, name.text))
      refuse(name.at, "`{}` is no array, so it has no layout", name.text);
    blaming(layout.at, [&] { set_layout(program, name.text, {layout.kind, layout.values.exprs}); });
  }
}

std::pair<std::vector<Task>, Shapes> translate_in_bounds(const Kernel& kernel, const Order& order) {
  Spaces spaces(kernel);
  for (int attempt = 0; attempt < 2; ++attempt) {
    NameSupply names = kernel.names;
    for (const size_t instruction : order.sequence()) names.reserve(order.id(instruction));
    std::vector<Task> tasks = translate(kernel, order, spaces, names);
    Shapes shapes = infer_shapes(kernel, tasks, spaces, names);
    if (prove_in_bounds(kernel, tasks, shapes, spaces)) return {std::move(tasks), std::move(shapes)};
  }
  bug("the conditions that a proof of bounds asked for did not complete it");
}

ParsedKernel compile(std::string_view text, const std::map<std::string, Type>& input_types,
                     Warnings& warnings) {
  Kernel kernel = parse_text(text, warnings);
  expand_rules(kernel);
  duplicate_inames(kernel);
  resolve_names(kernel, warnings);
  infer_inames(kernel);
  const Order order(kernel);

  ParsedKernel parsed;
  for (const std::string& name : concat(kernel.names_with(Role::Array), kernel.names_with(Role::Scalar))) {
    const Symbol& symbol = kernel.symbols.at(name);
    if (!symbol.type && !symbol.readers.empty()) parsed.untyped_inputs.push_back(name);
  }
  infer_types(kernel, input_types);

  auto [tasks, shapes] = translate_in_bounds(kernel, order);
  refuse_unordered_conflicts(kernel, order, tasks);
  tasks = arrange_in_loops(kernel, std::move(tasks));
  refuse_unsafe_splits(kernel, tasks);
  Homes homes = find_homes(kernel, tasks);
  write_reductions_directly(kernel, tasks, homes);

  parsed.program.signature = make_signature(kernel, shapes);
  parsed.program.temporaries = make_temporaries(tasks, shapes, homes);
  parsed.program.body = make_body(std::move(tasks), homes);
  apply_layouts(kernel, parsed.program);
  return parsed;
}

}  // namespace
}  // namespace frontend

ParsedKernel parse_kernel(const Source& source, const std::map<std::string, Type>& input_types) {
  // Showing a line costs a search for it, and nobody reads more than this many.
  constexpr size_t kMostWarnings = 20;
  try {
    frontend::Warnings warnings;
    ParsedKernel parsed =
        frontend::blaming({}, [&] { return frontend::compile(source.text, input_types, warnings); });
    parsed.program.signature.name = frontend::identifier_from(source.name);
    for (size_t i = 0; i < std::min(warnings.size(), kMostWarnings); ++i) {
      parsed.warnings.push_back(source.describe(warnings[i].at, "warning", warnings[i].message));
    }
    if (warnings.size() > kMostWarnings) {
      parsed.warnings.push_back(source.describe(
          {}, "warning", fmt::format("{} more warnings are not shown", warnings.size() - kMostWarnings)));
    }
    return parsed;
  } catch (const frontend::Mistake& mistake) {
    throw Error(source.describe(mistake.at, "error", mistake.what()));
  }
}

}  // namespace tw
