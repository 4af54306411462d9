#include "analysis/unwritten.h"

#include "analysis/readable.h"
#include "support/algorithm.h"

namespace tw {
namespace {

// Where `writer` has written the cell in an earlier iteration of the loop at `depth`.
Expr written_earlier(const Program& program, Site writer, size_t depth, const Expr& cell) {
  const Expr now = second("now'");
  const Loop& loop = *writer.loops[depth];
  const Loop past{.name = loop.name, .begin = loop.begin, .end = now};
  writer.loops[depth] = &past;
  const auto conditions = where_written(program, writer, depth, cell);
  return conditions ? substitute(conjunction(*conditions), {{now->name, var(loop.name)}}) : boolean(false);
}

}  // namespace

bool may_be_unwritten(const Program& program, const std::vector<Site>& sites, const Site& reader,
                      const Expr& cell, const std::vector<Expr>& facts) {
  if (!program.temporaries.contains(cell->name)) return false;
  std::vector<Expr> unwritten = concat(facts, program.signature.assumptions);
  const auto is_ruled_out = [&](const Expr& written) {
    unwritten.push_back(negation(written));
    return !is_satisfiable(unwritten);
  };
  bool stands_before = true;
  for (const Site& writer : sites) {
    stands_before = stands_before && writer.statement != reader.statement;
    if (writer.statement->array != cell->name) continue;
    const size_t shared = shared_depth(writer.loops, reader.loops);
    const auto just_now = stands_before ? where_written(program, writer, shared, cell) : std::nullopt;
    if (just_now && is_ruled_out(conjunction(*just_now))) return false;
    for (size_t depth = scope_depth(cell->name, reader.loops); depth < shared; ++depth) {
      if (is_ruled_out(written_earlier(program, writer, depth, cell))) return false;
    }
  }
  return true;
}

}  // namespace tw
