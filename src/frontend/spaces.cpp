#include "frontend/spaces.h"

#include <utility>

#include "analysis/projection.h"
#include "analysis/solver.h"
#include "frontend/loop_bounds.h"
#include "ir/simplify.h"
#include "support/algorithm.h"

namespace tw::frontend {
namespace {

/// The domain's constraints, with each temporary in them as a load.
std::vector<Expr> constraints_of(const Domain& domain, const Kernel& kernel) {
  Substitution loads;
  for (const Word& name : domain.constraints.parameters) {
    const Symbol& symbol = kernel.symbols.at(name.text);
    if (symbol.role != Role::Temporary) continue;
    const Type type = symbol.type.value();
    if (!is_integer(type))
      refuse(name.at, "`{}` bounds a domain, but it is {}, not an integer", name.text, name_of(type));
    loads[name.text] = cast(Type::Index, load(name.text, type, {}));
  }
  std::vector<Expr> constraints = domain.constraints.exprs;
  if (loads.empty()) return constraints;
  for (Expr& constraint : constraints) constraint = simplify(substitute(constraint, loads));
  return constraints;
}

}  // namespace

std::optional<size_t> Space::depth_of(const std::string& iname) const {
  const auto found = std::ranges::find(loops, iname, &Range::iname);
  if (found == loops.end()) return std::nullopt;
  return found - loops.begin();
}

std::set<std::string> Space::inames() const {
  std::set<std::string> names;
  for (const Range& loop : loops) names.insert(loop.iname);
  return names;
}

std::vector<Expr> bounds_of(const Range& range) {
  return {less_equal(range.begin, var(range.iname)), less(var(range.iname), range.end)};
}

Spaces::Spaces(const Kernel& kernel)
    : kernel_(kernel), outermost_(std::make_shared<Space>(Space{.facts = kernel.assumptions.exprs})) {
  if (!is_satisfiable(kernel.assumptions.exprs)) {
    const std::vector<Word>& sizes = kernel.assumptions.parameters;
    refuse(sizes.empty() ? Position() : sizes.back().at, "no sizes can meet the assumptions");
  }
  for (const Domain& domain : kernel.domains) {
    blaming(domain.inames.empty() ? Position() : domain.inames.front().at, [&] { split(domain); });
  }
}

void Spaces::split(const Domain& domain) {
  const size_t number = domains_.size();
  auto& [parts, preconditions] = domains_.emplace_back();
  for (const Word& iname : domain.inames) {
    part_numbers_[iname.text] = parts.size();
    parts.push_back({.inames = {iname.text}});
  }
  for (const Expr& constraint : constraints_of(domain, kernel_)) {
    std::optional<size_t> home;
    for (const std::string& name : variables_in(constraint)) {
      if (!kernel_.is(Role::Iname, name) || kernel_.symbols.at(name).domain != number) continue;
      const size_t part = part_numbers_.at(name);
      if (!home) home = part;
      if (part == *home) continue;
      for (const std::string& moved : parts[part].inames) part_numbers_[moved] = *home;
      parts[*home].inames.merge(parts[part].inames);
      append(parts[*home].constraints, std::exchange(parts[part].constraints, {}));
    }
    (home ? parts[*home].constraints : preconditions).push_back(constraint);
  }
  const auto is_size = [&](const Word& name) { return kernel_.is(Role::Size, name.text); };
  if (std::ranges::all_of(domain.constraints.parameters, is_size)) return;
  for (const Part& part : parts) {
    for (const Expr& condition : project(part.constraints, part.inames)) {
      if (!is_about_sizes(condition)) preconditions.push_back(condition);
    }
  }
}

bool Spaces::is_about_sizes(const Expr& condition) const {
  const auto is_size = [&](const std::string& name) { return kernel_.is(Role::Size, name); };
  return loads_in(condition).empty() && std::ranges::all_of(variables_in(condition), is_size);
}

std::set<size_t> Spaces::domains_of(const Space& space) const {
  std::set<size_t> domains;
  for (const Range& loop : space.loops) domains.insert(kernel_.symbols.at(loop.iname).domain);
  return domains;
}

const std::vector<Expr>& Spaces::projection(const std::string& iname, const std::set<std::string>& kept) {
  const Part& part = domains_[kernel_.symbols.at(iname).domain].parts[part_numbers_.at(iname)];
  std::set<std::string> hidden = part.inames;
  for (const std::string& name : kept) hidden.erase(name);
  const auto [entry, is_new] = projections_.try_emplace({&part, hidden});
  if (is_new) entry->second = project(part.constraints, hidden);
  return entry->second;
}

// Only the set of outer loops matters, so all the statements that share a loop agree on its bounds.
const Range& Spaces::range_of(const std::string& iname, const Space& outer) {
  std::set<std::string> kept = outer.inames();
  kept.insert(iname);
  if (const auto known = ranges_.find({iname, kept}); known != ranges_.end()) return known->second;
  std::vector<Expr> facts = kernel_.assumptions.exprs;
  for (const Range& loop : outer.loops) append(facts, bounds_of(loop));
  const auto [begin, end] =
      find_loop_bounds({iname, kernel_.symbols.at(iname).at}, projection(iname, kept), facts);
  const Expr extent = end - begin;
  const bool depends_on_data =
      !loads_in(extent).empty() || std::ranges::any_of(outer.loops, [&](const Range& loop) {
        return loop.depends_on_data && mentions(extent, loop.iname);
      });
  return ranges_[{iname, kept}] = {iname, begin, end, depends_on_data};
}

SharedSpace Spaces::enter(const SharedSpace& outer, const std::vector<std::string>& inames) {
  SharedSpace& known = spaces_[{outer, inames}];
  if (known) return known;
  Space space{.loops = outer->loops, .facts = outer->facts};
  for (const std::string& iname : inames) {
    space.loops.push_back(range_of(iname, space));
    append(space.facts, bounds_of(space.loops.back()));
  }
  std::vector<Expr> candidates;
  for (const size_t domain : domains_of(space)) append(candidates, domains_[domain].preconditions);
  for (const std::string& iname : inames) {
    for (const Expr& condition : projection(iname, space.inames())) {
      if (!is_about_sizes(condition)) append_unique(candidates, condition);
    }
  }
  for (const Expr& condition : candidates) {
    if (contains(space.facts, condition) || implies(space.facts, condition)) continue;
    space.conditions.push_back(condition);
    space.facts.push_back(condition);
  }
  return known = std::make_shared<Space>(std::move(space));
}

std::vector<Expr> Spaces::full_facts(const Space& space) const {
  std::vector<Expr> facts = space.facts;
  for (const size_t domain : domains_of(space)) {
    for (const Part& part : domains_[domain].parts) append(facts, part.constraints);
  }
  return facts;
}

bool Spaces::rule_out(const std::vector<Expr>& trouble, const Space& space) {
  std::vector<Expr> conditions;
  std::vector<size_t> owners;
  for (const size_t domain : domains_of(space)) {
    for (const Part& part : domains_[domain].parts)
      append(conditions, project(part.constraints, part.inames));
    owners.resize(conditions.size(), domain);
  }
  const std::vector<Expr> facts = concat(space.facts, trouble);
  if (is_satisfiable(concat(facts, conditions))) return false;
  for (size_t i = 0; i < conditions.size(); ++i) {
    const Expr condition = std::exchange(conditions[i], boolean(true));
    if (!is_satisfiable(concat(facts, conditions))) continue;
    conditions[i] = condition;
    append_unique(domains_[owners[i]].preconditions, condition);
  }
  spaces_.clear();
  return true;
}

}  // namespace tw::frontend
