#include "steps/definitions.h"

#include "ir/reductions.h"
#include "support/algorithm.h"

namespace tw {

void erase_unread(Program& program) {
  for (;;) {
    std::set<std::string> read;
    for (const Site& site : sites_in(program.body)) {
      for (const Expr& cell : loads_of(site)) read.insert(cell->name);
    }
    std::vector<std::string> unread;
    for (const auto& [name, temporary] : program.temporaries) {
      if (!read.contains(name)) unread.push_back(name);
    }
    if (unread.empty()) return;
    erase_statements(program.body,
                     [&](const Statement& statement) { return contains(unread, statement.array); });
    for (const std::string& name : unread) {
      disown(program, name);
      program.temporaries.erase(name);
    }
  }
}

void replace_reduction(Program& program, const std::string& id, const Expr& value) {
  const Site site = site_of(program, id);
  const std::string new_id = fresh_name(id + "_out", statement_ids(program));
  Body assignment{initialiser_of(site)};
  for_each_statement(assignment, [&](Statement& statement) {
    statement.id = new_id;
    statement.value = value;
  });
  place_of(program, {id, reduction_depth(site)}).insert_before(std::move(assignment.front()));
  erase_statements(program.body, [&](const Statement& statement) { return statement.id == id; });
  try {
    inline_definition(program, new_id);
  } catch (const Refused&) {
    return;  // the assignment stays, as one to an argument must
  }
}

void merge_copy(Program& program, const std::string& id) {
  const Site site = site_of(program, id);
  const Statement& copy = *site.statement;
  const Expr source = copy.value;
  const size_t scope = scope_depth(copy.array, site.loops);
  if (source->op != Op::Load || source->operands != copy.subscripts || copy.reducer != Reducer::None ||
      scope == 0 || scope_depth(source->name, site.loops) != scope ||
      program.shape_of(source->name) != program.shape_of(copy.array)) {
    return;
  }
  // The source has to be finished and read by nothing else, and the copy has to be the first to touch its
  // target.
  bool is_before = true;
  for (const Site& other : sites_in(program.body)) {
    is_before = is_before && other.statement != &copy;
    if (other.statement == &copy) continue;
    const auto touches = [&](const std::string& array) {
      return other.statement->array == array || reads(other, array);
    };
    const bool is_apart = shared_depth(other.loops, site.loops) <= scope;
    if (touches(source->name) && !(is_before && is_apart)) return;
    if (touches(copy.array) && (is_before || !is_apart)) return;
  }
  const std::string target = copy.array;
  erase_statements(program.body, [&](const Statement& statement) { return statement.id == id; });
  redirect_temporary(program, target, source->name);
}

void redirect_temporary(Program& program, const std::string& from, const std::string& to) {
  change_accesses(program.body, from, [&](const Expr& cell) { return load(to, cell->type, cell->operands); });
  if (program.temporaries.emplace(to, program.temporaries.at(from)).second) {
    for_each_loop(program.body, [&](Loop& loop) { std::ranges::replace(loop.locals, from, to); });
  } else {
    disown(program, from);
  }
  program.temporaries.erase(from);
}

}  // namespace tw
