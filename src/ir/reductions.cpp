#include "ir/reductions.h"

#include "support/algorithm.h"

namespace tw {
namespace {

void insert_initialisers(Body& body) {
  Body expanded;
  for (Node& node : body) {
    if (Loop* loop = node.loop()) {
      for (const Site& site : sites_in(node)) {
        if (contains(site.statement->reduced, loop->name)) expanded.push_back(initialiser_of(site));
      }
      for_each_statement(loop->body, [&](Statement& statement) {
        if (!contains(statement.reduced, loop->name)) return;
        statement.reduced.clear();
        statement.conditions = concat(statement.conditions, std::move(statement.term_conditions));
        statement.term_conditions.clear();
      });
      insert_initialisers(loop->body);
    }
    expanded.push_back(std::move(node));
  }
  body = std::move(expanded);
}

}  // namespace

size_t reduction_depth(const Site& site) {
  const auto is_reduced = [&](const Loop* loop) { return contains(site.statement->reduced, loop->name); };
  return std::ranges::find_if(site.loops, is_reduced) - site.loops.begin();
}

std::vector<Expr> bounds_of_cells(const Site& site) {
  Nest loops = site.loops;
  std::erase_if(loops, [&](const Loop* loop) { return contains(site.statement->reduced, loop->name); });
  return bounds_of(loops);
}

Node initialiser_of(const Site& site) {
  const Statement& reduction = *site.statement;
  Nest loops = slice(site.loops, reduction_depth(site));
  std::erase_if(loops, [&](const Loop* loop) { return contains(reduction.reduced, loop->name); });
  return wrap(loops, {.id = reduction.id + "_init",
                      .array = reduction.array,
                      .subscripts = reduction.subscripts,
                      .value = identity_of(reduction.reducer, reduction.value->type),
                      .conditions = reduction.conditions,
                      .origin = reduction.origin});
}

Program expand_reductions(Program program) {
  insert_initialisers(program.body);
  std::set<std::string> ids;
  for_each_statement(program.body, [&](Statement& statement) {
    statement.id = fresh_name(statement.id, ids);
    ids.insert(statement.id);
  });
  return program;
}

}  // namespace tw
