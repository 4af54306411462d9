// privatize h at i0 as own:   for i0                            for i0
//                               for i1: h[bin[i]] += w[i]   to    for b: own[b] = 0
//                                                                 for i1: own[bin[i]] += w[i]
//                                                                 for b: h[b] += own[b] where own[b] != 0
//
// Each iteration gathers its updates in a copy of its own, near at hand, and passes each element on once.
// Only the order of updates changes, provided that nothing else in the loop uses the array. Elements that
// were not updated are not touched, so they need not exist.
#include "analysis/footprint.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw {
namespace {

void require_sole_update(const Site& site, const Place& place) {
  const Statement& update = *site.statement;
  const std::string& loop = place.loop().name;
  if (update.reducer == Reducer::None || update.is_reduction() || !site.is_inside(place.loop())) {
    refuse(fmt::format("{} is no update inside loop {}", update.id, loop),
           "Name a statement such as `h[bin[i]] += w[i]`, and a loop around it");
  }
  if (scope_depth(update.array, site.loops) > place.outer.size())
    refuse(fmt::format("each iteration of {} has its own {} already", loop, update.array),
           "Leave this step out");
  for (const Access& other : accesses_to(update.array, sites_in(place.node(), place.outer))) {
    if (other.kind == Access::Kind::Update && other.site.statement->reducer == update.reducer &&
        !other.site.statement->is_reduction()) {
      continue;
    }
    refuse(fmt::format("{} uses {} inside loop {}, and would miss the updates that are held back",
                       other.site.statement->id, update.array, loop),
           fmt::format("Try `fission {}.{}` first", update.id, loop));
  }
}

}  // namespace

void steps::privatize(Program& program, StepArguments& arguments) {
  const std::string id = arguments.statement();
  arguments.expect("at");
  const Site site = site_of(program, id);
  const Path path = arguments.loop([&](const Site& other) { return other.statement == site.statement; });
  const std::string name = arguments.new_buffer(site.statement->array + "_own").name;
  const Memory memory = arguments.memory().value_or(Memory::Automatic);
  require_sole_update(site, place_of(program, path));

  Statement& update = statement_of(program, id);
  const Box box = footprint(program, accesses_to(update.array, {site}), path.depth + 1);
  std::set<std::string> taken = names_in(program);
  std::vector<Loop> axes;
  std::vector<Expr> own_subscripts;
  std::vector<Expr> subscripts;
  for (size_t axis = 0; axis < box.extent.size(); ++axis) {
    const std::string loop = *taken.insert(fresh_name(fmt::format("{}_{}", name, axis), taken)).first;
    axes.push_back({.name = loop, .begin = integer(0), .end = box.extent[axis]});
    own_subscripts.push_back(var(loop));
    subscripts.push_back(simplify(box.origin[axis] + var(loop)));
  }
  Nest nest;
  for (const Loop& loop : axes) nest.push_back(&loop);

  const Type type = update.value->type;
  const Expr identity = identity_of(update.reducer, type);
  const Expr element = load(name, type, own_subscripts);
  const Statement clear{
      .id = name, .array = name, .subscripts = own_subscripts, .value = identity, .origin = update.origin};
  const Statement pass_on{.id = fresh_name(name + "_out", statement_ids(program)),
                          .array = update.array,
                          .subscripts = subscripts,
                          .value = element,
                          .reducer = update.reducer,
                          .conditions = {binary(Op::NotEqual, element, identity)},
                          .origin = update.origin,
                          .is_atomic = update.is_atomic};
  update.subscripts = box.offsets(target_of(update));
  update.array = name;
  add_temporary(program, name, {.type = type, .shape = box.extent, .memory = memory},
                &place_of(program, path).loop());
  place_of(program, {id, path.depth + 1}).insert_after(wrap(nest, pass_on));
  place_of(program, {id, path.depth + 1}).insert_before(wrap(nest, clear));
}

}  // namespace tw
