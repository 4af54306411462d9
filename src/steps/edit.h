// Edits that several steps share.
#pragma once

#include "steps/step.h"

namespace tw {

/// Where a node sits. It lasts until the Body that holds the node, or one around it, changes.
struct Place {
  Nest outer;
  Loop* parent = nullptr;  // null at the top
  Body* siblings = nullptr;
  size_t index = 0;

  [[nodiscard]] Node& node() const { return (*siblings)[index]; }
  [[nodiscard]] Loop& loop() const { return *node().loop(); }
  /// The loops around the node's own body.
  [[nodiscard]] Nest inner() const;
  void insert_before(Node added) const;
  void insert_after(Node added) const;
};

Place place_of(Program& program, const Path& path);
Site site_of(const Program& program, const std::string& statement);
Statement& statement_of(Program& program, const std::string& statement);

/// Adds a temporary that belongs to `owner`, or to the whole call if that is null.
void add_temporary(Program& program, const std::string& name, Temporary temporary, Loop* owner);
/// Takes a temporary from the loop that owns it, if any.
void disown(Program& program, const std::string& temporary);

/// Makes all of `body` run only where `condition` holds. Loops whose bounds load are empty where it fails.
void guard_body(Body& body, const Expr& condition);
/// Gives a loop a range that holds its own, and guards its body.
void widen(Loop& loop, const Expr& begin, const Expr& end);

/// A buffer with one axis for each of `layout`'s loops, which are among `site`'s.
struct LoopIndexed {
  std::vector<Expr> shape;
  std::vector<Expr> subscripts;
};
LoopIndexed index_by_loops(const Site& site, const Nest& layout);
/// `loops` in the order of `layout`, which has to name each once.
Nest arrange(const Nest& loops, const std::optional<std::vector<std::string>>& layout);

/// Moves a local of the loop at `place` one loop out, with a new first axis for that loop.
void expand_local(Program& program, const Place& place, const std::string& local);
/// Gives a temporary to the innermost loop across whose iterations it carries no value, and cuts it down to
/// what one iteration uses.
void shrink(Program& program, const std::string& temporary);
/// The same for every temporary that the statements under `path` use.
void shrink_all(Program& program, const Path& path);

/// A conflict that cutting a loop's body before child `position` would put in the wrong order.
std::optional<Conflict> backward_conflict(const Program& program, const Place& place, size_t position);
/// Cuts the loop at `path` in two, before child `position` of its body. Refuses if that changes a result.
void cut_loop(Program& program, const Path& path, size_t position);
/// Cuts the loops from `path` inward until they hold nothing but the way to its statement, down to depth
/// `to`.
void isolate(Program& program, const Path& path, size_t to = SIZE_MAX);

/// Refuses unless `producer` is the only writer of a temporary and does not read it. `purpose` ends the
/// message.
void require_sole_definition(const Program& program, const Site& producer, std::string_view purpose);
/// Refuses if evaluating `producer` later, at `readers`, could see other values, or not see a local at all.
void require_stable_inputs(const Program& program, const Site& producer, const std::vector<Site>& readers,
                           size_t equal_loops);

}  // namespace tw
