// lag pv after qk:   for j: qk(j); f(j); pv(j)
//         runs as    for j: qk(j); pv(j - 1); f(j)   and then the last pv
//
// Tensor cores then work on pv while threads work on f. Right if pv does not conflict with what it lets pass.
#include "steps/gpu_marks.h"
#include "support/algorithm.h"

namespace tw {

void require_lag(const Program& program, const Site& site) {
  const std::string& id = site.statement->id;
  const std::string& leader = site.statement->lags_after;
  if (!statement_ids(program).contains(leader))
    refuse(fmt::format("{} lags after {}, which would be gone", id, leader), "Use `lag` after this step");
  const size_t depth = shared_depth(site.loops, site_of(program, leader).loops);
  const Loop* loop = depth > 0 ? site.loops[depth - 1] : nullptr;
  const std::vector<Site> last = loop != nullptr ? sites_in(loop->body.back()) : std::vector<Site>{};
  if (id == leader || last.size() != 1 || last.front().statement != site.statement ||
      loop->marks.mapping != Mapping::Sequential || loop->marks.lanes > 1) {
    refuse(fmt::format("{} is not the last nest of a sequential loop that also holds {}", id, leader),
           "Use `fuse` or `compute_at` to bring them into one loop");
  }
  std::vector<Site> passed;
  for (const Node& child : loop->body) {
    append(passed, sites_in(child, slice(site.loops, 0, depth)));
    if (std::ranges::any_of(passed, [&](const Site& other) { return other.statement->id == leader; })) break;
  }
  // A late statement's locals are kept in one version, apart from those that have a role's ring.
  for (const Access& access : accesses_of(site)) {
    const std::string& array = access.cell->name;
    const std::vector<Access> early = accesses_to(array, passed);
    if (!contains(loop->locals, array) || early.empty()) continue;
    refuse(fmt::format("{} would use the next iteration's {} before {} has used this one's",
                       early.front().site.statement->id, array, id),
           fmt::format("Lag {} after an earlier statement", id));
  }
  const Question overtaken{.equal_loops = depth - 1, .relation = [&](const Site&, const Site&) {
                             return equal(var(loop->name) + 1, second(loop->name));
                           }};
  if (const auto conflict = find_conflict(program, {site}, passed, overtaken)) {
    refuse(conflict->describe({loop->name}) + ", and the lag would swap the two",
           fmt::format("Lag {} after an earlier statement", id));
  }
}

void steps::lag(Program& program, StepArguments& arguments) {
  const std::string id = arguments.statement();
  arguments.expect("after");
  statement_of(program, id).lags_after = arguments.statement();
  require_lag(program, site_of(program, id));
}

}  // namespace tw
