// stage a at k0 as ap[i1,k1,i2]: a buffer for the elements of `a` that one iteration of k0 uses, a copy that
// fills it before them, and one that writes it back after them if they change it.
//
// The buffer has an axis for each inner loop in the subscripts, in any order, which is all that packing and
// transposing need. Where the subscripts differ, as in a stencil, it is the box around them. A staged
// reduction sums its inner loops in the buffer, and the write-back sums over the outer ones.
#include <utility>

#include "analysis/footprint.h"
#include "analysis/readable.h"
#include "steps/edit.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// The accesses to be redirected, and the children of the loop that hold them.
struct Region {
  std::string array;
  size_t depth = 0;  // loops that are fixed, the staged one included
  std::vector<Site> sites;
  std::vector<Access> accesses;
  std::vector<Site> bystanders;  // other statements between the first and the last of `sites`
  bool written = false;

  [[nodiscard]] const Access& first() const { return accesses.front(); }
  [[nodiscard]] Nest inner_loops(const Site& site) const { return slice(site.loops, depth); }
};

// How the buffer stands for the array: in the copy's loops, buffer[subscripts] is `cell` where `conditions`
// hold.
struct Layout {
  std::vector<Loop> loops;
  std::vector<Expr> shape;
  std::vector<Expr> subscripts;
  Expr cell;
  std::vector<Expr> conditions;
  std::function<std::vector<Expr>(const Expr&)> redirect;

  [[nodiscard]] Nest nest() const {
    Nest pointers;
    for (const Loop& loop : loops) pointers.push_back(&loop);
    return pointers;
  }
};

bool touches(const Site& site, const std::string& array) {
  return site.statement->array == array || reads(site, array);
}

Region find_region(Program& program, const std::string& array, const Path& path, const std::string& only) {
  const Place place = place_of(program, path);
  Region region{.array = array, .depth = path.depth + 1};
  const auto is_staged = [&](const Site& site) {
    return touches(site, array) && (only.empty() || site.statement->id == only);
  };
  std::vector<Site> pending;
  for (const Node& child : place.loop().body) {
    const std::vector<Site> sites = sites_in(child, place.inner());
    const bool holds_one = std::ranges::any_of(sites, is_staged);
    if (!holds_one && region.sites.empty()) continue;
    for (const Site& site : sites) (is_staged(site) ? region.sites : pending).push_back(site);
    if (holds_one) append(region.bystanders, std::exchange(pending, {}));
  }
  if (region.sites.empty()) {
    refuse(only.empty()
               ? fmt::format("nothing in loop {} uses {}", place.loop().name, array)
               : fmt::format("statement {} does not use {} in loop {}", only, array, place.loop().name),
           "Name a loop around an access to it");
  }
  region.accesses = accesses_to(array, region.sites);
  region.written = std::ranges::any_of(
      region.accesses, [](const Access& access) { return access.kind != Access::Kind::Read; });
  return region;
}

void require_undisturbed(const Program& program, const Region& region) {
  const std::string& loop = region.first().site.loops[region.depth - 1]->name;
  if (const size_t owner = scope_depth(region.array, region.first().site.loops); owner > region.depth) {
    refuse(fmt::format("{} exists only inside loop {}", region.array,
                       region.first().site.loops[owner - 1]->name),
           fmt::format("Stage it there, or choose its memory with `storage {}`", region.array));
  }
  for (const Site& site : region.sites) {
    for (const Expr& cell : loads_in(conjunction(bounds_of(site.loops)))) {
      if (cell->name == region.array)
        refuse(region.array + " is used in a loop's bounds", "Leave it unstaged");
    }
  }
  const Question any{.equal_loops = region.depth,
                     .filter = [&](const Access& a, const Access&) { return a.cell->name == region.array; }};
  if (const auto conflict = find_conflict(program, region.sites, region.bystanders, any)) {
    refuse(conflict->describe() + ", so a copy would be out of date",
           "Stage it for all statements, or further in than " + loop);
  }
}

// Whether `expr` can be evaluated beside the region, knowing only the outer loops and `known`.
bool is_available(const Region& region, const Site& site, const Nest& known, const Expr& expr) {
  const auto hidden = [&](const Loop* loop) {
    return !contains(names_of(known), loop->name) && mentions(expr, loop->name);
  };
  const auto changes = [&](const Expr& cell) {
    return std::ranges::any_of(concat(region.sites, region.bystanders),
                               [&](const Site& other) { return other.statement->array == cell->name; });
  };
  return std::ranges::none_of(region.inner_loops(site), hidden) &&
         std::ranges::none_of(loads_in(expr), changes);
}

// The inner loops that select the element, if they do so in the same way in every access.
std::optional<Nest> indexing_loops(const Region& region) {
  const Access& first = region.first();
  Nest loops = region.inner_loops(first.site);
  const Statement& statement = *first.site.statement;
  const bool reduces_into_it = statement.is_reduction() && statement.array == region.array;
  std::erase_if(loops, [&](const Loop* loop) {
    return reduces_into_it ? contains(statement.reduced, loop->name) : !mentions(first.cell, loop->name);
  });
  const auto available = [&](const Expr& expr) { return is_available(region, first.site, loops, expr); };
  if (!std::ranges::all_of(concat(bounds_of(loops), first.cell->operands), available)) return std::nullopt;
  for (const Access& access : region.accesses) {
    const auto has_alike = [&](const Loop* loop) {
      const auto depth = access.site.depth_of(loop->name);
      return depth && access.site.loops[*depth]->begin == loop->begin &&
             access.site.loops[*depth]->end == loop->end;
    };
    if (access.cell != first.cell || !std::ranges::all_of(loops, has_alike)) return std::nullopt;
  }
  return loops;
}

// The conditions that every staged statement has and that a copy can test. Of those that read data, only
// limits that are safe to read anywhere, such as the length of a sequence, are passed on.
std::vector<Expr> common_conditions(const Program& program, const Region& region, const Nest& known) {
  const Site& site = region.first().site;
  const auto is_testable = [&](const Expr& condition) {
    const EarlyRead read{region.sites.front(), region.depth, bounds_of(slice(site.loops, 0, region.depth))};
    return loads_in(condition).empty() ||
           (!region.written && slack_of(condition) &&
            conditions_to_read(program, condition, read) == std::vector<Expr>{});
  };
  std::vector<Expr> common = region.first().domain;
  std::erase_if(common, [&](const Expr& condition) {
    return !contains(concat(site.statement->conditions, site.statement->term_conditions), condition) ||
           !is_testable(condition) || std::ranges::any_of(region.accesses, [&](const Access& access) {
             return !contains(access.domain, condition) ||
                    !is_available(region, access.site, known, condition);
           });
  });
  return common;
}

Layout layout_by_loops(const Program& program, const Region& region, const Nest& loops,
                       const BufferName& buffer, Memory memory) {
  const Access& first = region.first();
  const Nest ordered = in_memory_order(loops, first.cell);
  const LoopIndexed indexed = index_by_loops(first.site, arrange(ordered, buffer.layout));
  Layout layout{.shape = indexed.shape,
                .subscripts = indexed.subscripts,
                .cell = first.cell,
                .conditions = common_conditions(program, region, loops),
                .redirect = [indexed](const Expr&) { return indexed.subscripts; }};
  // Filling shared memory is the whole block's work, which lowering spreads anew.
  const bool keeps_marks = region.written || memory == Memory::Register;
  for (const Loop* loop : ordered) {
    layout.loops.push_back({.name = loop->name,
                            .begin = loop->begin,
                            .end = loop->end,
                            .marks = keeps_marks ? loop->marks : Marks{}});
  }
  if (region.written && !first.site.statement->is_reduction()) {
    const Question shared_element{
        .equal_loops = region.depth,
        .relation = differ_in(names_of(loops)),
        .filter = [&](const Access& a, const Access&) { return a.cell->name == region.array; }};
    if (const auto conflict = find_conflict(program, region.sites, region.sites, shared_element)) {
      refuse(conflict->describe(names_of(loops)) + ", but would each get an element of the buffer",
             "Stage it at a loop further in");
    }
  }
  return layout;
}

Layout layout_by_box(const Program& program, const Region& region, const BufferName& buffer) {
  if (region.written || buffer.layout) {
    refuse(fmt::format("the accesses to {} in this loop have no common subscripts and loops, which {} needs",
                       region.array, region.written ? "writing a buffer back" : "a layout"),
           !region.written           ? "Leave the layout out, to stage the box around them"
           : region.sites.size() > 1 ? "Add `in STATEMENT`, or stage it at a loop further in"
                                     : "Leave it unstaged");
  }
  const Box box = footprint(program, region.accesses, region.depth);
  Layout layout{.shape = box.extent,
                .conditions = common_conditions(program, region, {}),
                .redirect = [box](const Expr& cell) { return box.offsets(cell); }};
  std::set<std::string> taken = names_in(program);
  std::vector<Expr> source;
  for (size_t axis = 0; axis < box.extent.size(); ++axis) {
    const std::string name = fresh_name(fmt::format("{}_{}", buffer.name, axis), taken);
    taken.insert(name);
    layout.loops.push_back({.name = name, .begin = integer(0), .end = box.extent[axis]});
    layout.subscripts.push_back(var(name));
    source.push_back(simplify(box.origin[axis] + var(name)));
  }
  layout.cell = load(region.array, region.first().cell->type, source);
  return layout;
}

// Whether the first staged statement writes every element of the buffer without reading any.
bool starts_by_defining(const Region& region, const Layout& layout) {
  const Site& site = region.sites.front();
  const Statement& statement = *site.statement;
  return statement.array == region.array && !reads(site, region.array) &&
         (statement.is_reduction() || statement.reducer == Reducer::None) &&
         std::ranges::is_permutation(statement.conditions, layout.conditions) &&
         std::ranges::all_of(region.inner_loops(site), [&](const Loop* loop) {
           return contains(statement.reduced, loop->name) || contains(names_of(layout.nest()), loop->name);
         });
}

// Leaves the inner loops of a reduction to the buffer and gives the outer ones to the write-back.
void divide_reduction(const Region& region, Statement& reduction, Statement& write_back) {
  const std::vector<std::string> inner = names_of(region.inner_loops(region.sites.front()));
  std::ranges::copy_if(reduction.reduced, std::back_inserter(write_back.reduced),
                       [&](const std::string& loop) { return !contains(inner, loop); });
  if (write_back.reduced.empty()) return;
  if (region.sites.size() > 1) {
    refuse(fmt::format("{} is still summing over {} when {} uses {}", reduction.id,
                       listing(write_back.reduced, "and"), region.sites.back().statement->id, region.array),
           fmt::format("Add `in {}`", reduction.id));
  }
  write_back.reducer = reduction.reducer;
  std::erase_if(reduction.reduced, [&](const std::string& loop) { return !contains(inner, loop); });
  if (reduction.reduced.empty()) {
    write_back.term_conditions = reduction.term_conditions;
    append(reduction.conditions, std::exchange(reduction.term_conditions, {}));
    reduction.reducer = Reducer::None;
  }
}

// The conditions of a copy: the statements' own, and what more it takes to read only cells that exist.
std::vector<Expr> copy_conditions(const Program& program, const Region& region, const Layout& layout) {
  const Nest around = concat(slice(region.first().site.loops, 0, region.depth), layout.nest());
  EarlyRead read{region.sites.front(), region.depth, concat(bounds_of(around), layout.conditions)};
  const auto more = conditions_to_read(program, layout.cell, read);
  // The region may write a cell that the fill skips, and the write-back would skip it too.
  const auto loses_cells = [&] {
    append(read.facts, missing_bounds(program, layout.cell, read.facts));
    return missing_writes(program, layout.cell, read) != std::vector<Expr>{};
  };
  if (!more || (region.written && loses_cells())) {
    refuse(
        fmt::format("the copy would read {} where that may not have been written yet",
                    to_string(layout.cell)),
        fmt::format("Stage it at a loop further in, or choose its memory with `storage {}`", region.array));
  }
  return concat(layout.conditions, *more);
}

// A buffer that is wider than its array holds what the statement would convert the elements to.
void redirect_accesses(Statement& statement, const std::string& array, const Expr& element,
                       const Layout& layout) {
  change_accesses(statement, array, [&](const Expr& cell) {
    return cast(cell->type, load(element->name, element->type, layout.redirect(cell)));
  });
  change_expressions(statement, [&](const Expr& expr) {
    return rewrite(expr, [&](const Expr& node) {
      const bool goes_there_and_back = node->op == Op::Cast && node[0]->op == Op::Cast &&
                                       node[0][0]->op == Op::Load && node[0][0]->name == element->name &&
                                       node[0]->type == layout.cell->type;
      return goes_there_and_back ? cast(node->type, node[0][0]) : node;
    });
  });
}

}  // namespace

void steps::stage(Program& program, StepArguments& arguments) {
  const std::string array = arguments.array();
  arguments.expect("at");
  const Path path = arguments.loop([&](const Site& site) { return touches(site, array); });
  const std::string only = arguments.accept("in") ? arguments.statement() : "";
  const BufferName buffer = arguments.new_buffer(array + "_tile");
  const Memory memory = arguments.memory().value_or(Memory::Automatic);
  const bool widens = arguments.accept("f32");
  const int64_t padding = arguments.option("pad", 0, 0, kMostPadding);

  const Region region = find_region(program, array, path, only);
  require_undisturbed(program, region);
  if (widens && (region.written || !is_half(program.type_of(array))))
    refuse(fmt::format("only a copy of f16 or bf16 elements that are just read can be f32, and {} is none",
                       array),
           "Leave `f32` out");
  const std::optional<Nest> loops = indexing_loops(region);
  Layout layout = loops ? layout_by_loops(program, region, *loops, buffer, memory)
                        : layout_by_box(program, region, buffer);
  const Statement& leader = *region.sites.front().statement;
  const bool reduces = leader.is_reduction() && leader.array == array;
  if (reduces && region.sites.size() == 1) layout.conditions = leader.conditions;
  const bool defined = region.written && starts_by_defining(region, layout);
  const auto tested_later = [&](const Expr& condition) {
    return is_available(region, region.sites.front(), layout.nest(), condition);
  };
  if (reduces && !(defined && std::ranges::all_of(leader.conditions, tested_later))) {
    if (region.sites.size() == 1)
      refuse(fmt::format("which elements of {} are written depends on data", array), "Leave it unstaged");
    refuse(fmt::format("the statements that use {} in this loop run under different conditions", array),
           fmt::format("Add `in {}`", leader.id));
  }

  const Expr element = load(buffer.name, widens ? Type::F32 : layout.cell->type, layout.subscripts);
  const std::vector<Expr> conditions = defined ? layout.conditions : copy_conditions(program, region, layout);
  const Statement fill{.id = buffer.name,
                       .array = buffer.name,
                       .subscripts = layout.subscripts,
                       .value = cast(element->type, layout.cell),
                       .conditions = conditions,
                       .is_copy = true,
                       .origin = leader.origin};
  Statement write_back{.id = fresh_name(buffer.name + "_out", statement_ids(program)),
                       .array = array,
                       .subscripts = layout.cell->operands,
                       .value = element,
                       .conditions = conditions,
                       .is_copy = true,
                       .origin = leader.origin};
  if (reduces) divide_reduction(region, statement_of(program, leader.id), write_back);

  for (const Site& site : region.sites) {
    redirect_accesses(statement_of(program, site.statement->id), array, element, layout);
  }
  Temporary temporary{.type = element->type, .shape = layout.shape, .memory = memory, .padding = padding};
  temporary.swizzle = arguments.swizzle(temporary);
  add_temporary(program, buffer.name, std::move(temporary), &place_of(program, path).loop());
  const Path first{leader.id, region.depth};
  const Path last{region.sites.back().statement->id, region.depth};
  if (region.written) place_of(program, last).insert_after(wrap(layout.nest(), std::move(write_back)));
  if (!defined) place_of(program, first).insert_before(wrap(layout.nest(), fill));
}

}  // namespace tw
