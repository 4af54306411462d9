#include "recipes/contraction.h"

#include "analysis/footprint.h"
#include "analysis/indices.h"
#include "analysis/matrix_product.h"
#include "ir/reductions.h"
#include "recipes/convolution.h"
#include "recipes/loops.h"
#include "recipes/tensor_operands.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// Inlining a value that is used twice doubles it, and a chain of such values would grow without bound.
constexpr size_t kLargestInlinedValue = 200;

// Each takes registers and a buffer.
constexpr size_t kMostOperands = 6;

// With fewer rows, columns or terms, a staged element is used too seldom to repay its copy.
constexpr int64_t kLeastLength = 3;
constexpr double kLeastOperator = 32;
constexpr double kLeastTermsOfAnArray = 16;
// A smaller result would leave most of a CPU's register tile, or of a GPU's smallest block, to padding.
constexpr int64_t kLeastCpuElements = 81;
constexpr int64_t kLeastGpuElements = 256;

std::vector<Site> nest_of(const Scheduler& scheduler, const std::string& statement, size_t depth = 0) {
  const Nest loops = slice(scheduler.site(statement).loops, 0, depth + 1);
  return sites_in(loops.back()->body, loops);
}

// Inlines the scalar temporaries of a nest that `wanted` accepts, until none is left.
void inline_scalars(Scheduler& scheduler, const std::string& anchor,
                    const std::function<bool(const Site&)>& wanted) {
  for (std::set<std::string> tried;;) {
    const std::vector<Site> sites = nest_of(scheduler, anchor);
    const auto next = std::ranges::find_if(sites, [&](const Site& site) {
      const Statement& statement = *site.statement;

      return statement.subscripts.empty() && statement.reducer == Reducer::None &&
             count_nodes(statement.value) <= kLargestInlinedValue &&
             scheduler.program().temporaries.contains(statement.array) && !tried.contains(statement.id) &&
             wanted(site);
    });
    if (next == sites.end()) return;
    scheduler.try_add("inline {}", *tried.insert(next->statement->id).first);
  }
}

// An epilogue can only follow a temporary, so a result that is both stored and read gets one. It may be the
// sum itself, or a value made from it.
void keep_results_in_scalars(Scheduler& scheduler, const std::string& id) {
  const Site sum = scheduler.site(id);
  const size_t depth = reduction_depth(sum);
  const std::string loop = sum.loops[depth - 1]->name;
  const std::vector<Site> beside = nest_of(scheduler, id, depth - 1);
  std::vector<std::string> results;
  for (const Site& site : beside) {
    const std::string& array = site.statement->array;
    const bool is_result =
        site.statement == sum.statement ||
        (site.loops.size() == depth && reads(site, sum.statement->array) && !reads(site, array));
    if (is_result && scheduler.program().argument(array) != nullptr &&
        std::ranges::any_of(beside, [&](const Site& other) { return reads(other, array); })) {
      results.push_back(array);
    }
  }
  for (const std::string& array : results) {
    scheduler.try_add("stage {} at {} as {}", array, scheduler.reference(id, loop),
                      scheduler.unused_name(array + "_value"));
  }
}

void give_own_nest(Scheduler& scheduler, const std::string& id, size_t depth) {
  std::vector<std::string> ids;
  for (const Site& site : nest_of(scheduler, id, depth)) ids.push_back(site.statement->id);
  const std::string top = scheduler.site(id).loops[depth]->name;
  const auto position = std::ranges::find(ids, id);
  if (position != ids.begin()) scheduler.add("fission {} after {}", top, *(position - 1));
  if (position + 1 != ids.end()) scheduler.add("fission {} after {}", top, id);
}

// Gives the reduction as many loops of its own as it can have. Those that it has to go on sharing, such as
// one over time, are counted.
size_t take_loops(Scheduler& scheduler, const std::string& id) {
  const size_t deepest = reduction_depth(scheduler.site(id)) - 2;
  for (size_t depth = 0; depth < deepest; ++depth) {
    if (!scheduler.attempt([&] { give_own_nest(scheduler, id, depth); })) return depth;
  }
  give_own_nest(scheduler, id, deepest);
  return deepest;
}

void require_reuse(const ContractionNest& nest, const Target& target) {
  const auto require_length = [](double length, std::string_view noun) {
    if (length < kLeastLength) {
      Scheduler::abandon(fmt::format("it has only {} {}{}, and staging its operands pays from {} on", length,
                                     noun, length == 1 ? "" : "s", kLeastLength));
    }
  };
  require_length(static_cast<double>(nest.row.extent), "row");
  require_length(static_cast<double>(nest.column.extent), "column");
  require_length(nest.terms(), "term");
  const int64_t least = target.is_gpu ? kLeastGpuElements : kLeastCpuElements;
  if (nest.row.extent * nest.column.extent < least) {
    Scheduler::abandon(fmt::format("its {} x {} elements are too few to fill a tile, which takes {}",
                                   nest.row.extent, nest.column.extent, least));
  }
  const int64_t narrow = std::min(nest.row.extent, nest.column.extent);
  if (static_cast<double>(narrow) * nest.terms() < kLeastOperator) {
    Scheduler::abandon(fmt::format("its {} x {} operator is small enough to apply to one element at a time",
                                   narrow, nest.terms()));
  }
}

// Makes one plain access out of `parts` of the term, all of one side.
Operand make_operand(Scheduler& scheduler, const std::string& id, const std::vector<Expr>& parts,
                     bool is_column, std::optional<Type> tensor_type = {}) {
  const Site site = scheduler.site(id);
  const Expr widened = operand_load(parts.front());
  const Expr& first = widened && widened->type == tensor_type ? widened : parts.front();
  const std::vector<Expr> loads = loads_in(site.statement->value);
  const bool is_only_access = std::ranges::all_of(
      loads, [&](const Expr& cell) { return cell->name != first->name || cell == first; });
  if (parts.size() == 1 && first->op == Op::Load && first->type == tensor_type.value_or(first->type) &&
      is_only_access && loads_in(first).size() == 1) {
    return {first->name, is_column, false, first};
  }
  Nest loops = site.loops;
  std::erase_if(loops, [&](const Loop* loop) {
    return std::ranges::none_of(parts, [&](const Expr& part) { return mentions(part, loop->name); });
  });
  // The temporary is laid out like the input that has the most axes, so that filling it is a plain sweep.
  std::vector<Expr> inputs;
  for (const Expr& part : parts) append(inputs, loads_in(part));
  const Expr& largest =
      *std::ranges::max_element(inputs, {}, [](const Expr& cell) { return variables_in(cell).size(); });
  const std::string name = scheduler.unused_name(largest->name + "_term");
  const auto refusal = scheduler.attempt([&] {
    scheduler.add("extract {} over {} as {}", id, join(names_of(in_memory_order(loops, largest)), " "), name);
  });
  // In a triangle, say, 16-bit elements cannot be widened beforehand, and are staged as they are.
  if (refusal && parts.size() == 1 && widened && !tensor_type)
    return {widened->name, is_column, false, widened};
  if (refusal) Scheduler::abandon(*refusal);
  return {name, is_column, true, target_of(*scheduler.site(name).statement)};
}

std::vector<Operand> make_operands(Scheduler& scheduler, const Contraction& contraction,
                                   std::optional<Type> tensor_type) {
  const std::string& id = contraction.statement;
  std::vector<Operand> operands;
  if (contraction.is_product) {
    const auto [row_side, column_side] = sides_of(scheduler.site(id).statement->value, contraction);
    operands.push_back(make_operand(scheduler, id, row_side, false, tensor_type));
    operands.push_back(make_operand(scheduler, id, column_side, true, tensor_type));
    return operands;
  }
  for (const bool is_column : {false, true}) {
    for (const Expr& part : is_column ? contraction.column_operands : contraction.row_operands) {
      // A part that only some terms evaluate, or that has no depth, is read where it is.
      const bool has_depth =
          std::ranges::any_of(contraction.depth, [&](const Axis& axis) { return mentions(part, axis.loop); });
      if (has_depth)
        scheduler.attempt([&] { operands.push_back(make_operand(scheduler, id, {part}, is_column)); });
    }
  }
  return operands;
}

// A buffer stands for one access, so an operand has to be the term's only access to its array.
void keep_stageable_operands(ContractionNest& nest, const Expr& term) {
  const std::vector<Expr> loads = loads_in(term);
  std::erase_if(nest.operands, [&](const Operand& operand) {
    const auto is_another = [&](const Expr& cell) {
      return cell->name == operand.array && cell != operand.cell;
    };
    return !contains(loads, operand.cell) || std::ranges::any_of(loads, is_another) ||
           !mentions(operand.cell, (operand.is_column ? nest.column : nest.row).loop);
  });
  if (nest.operands.size() > kMostOperands)
    Scheduler::abandon(fmt::format("its term has over {} operands", kMostOperands));
}

std::vector<std::string> readers_of(const Scheduler& scheduler, const std::string& id) {
  const std::string array = scheduler.site(id).statement->array;
  std::vector<std::string> readers;
  for (const Site& site : sites_in(scheduler.program().body)) {
    if (reads(site, array)) readers.push_back(site.statement->id);
  }
  return readers;
}

// The statements that take the result element for element, with the scalars between them inlined.
std::vector<std::string> find_epilogue(Scheduler& scheduler, const std::string& id) {
  for (std::set<std::string> seen;;) {
    const std::vector<std::string> readers = readers_of(scheduler, id);
    const auto next =
        std::ranges::find_if(readers, [&](const std::string& reader) { return seen.insert(reader).second; });
    if (next == readers.end()) break;
    const std::vector<Site> beside =
        scheduler.site(*next).loops.empty() ? std::vector<Site>{} : nest_of(scheduler, *next);
    const auto anchor =
        std::ranges::find_if(beside, [](const Site& site) { return !site.statement->subscripts.empty(); });
    if (anchor == beside.end()) continue;
    const size_t depth = scheduler.site(*next).loops.size();
    inline_scalars(scheduler, std::string(anchor->statement->id),
                   [&](const Site& site) { return site.loops.size() >= depth; });
  }
  std::vector<std::string> epilogue = readers_of(scheduler, id);
  const size_t rank = scheduler.site(id).statement->subscripts.size();
  std::erase_if(epilogue, [&](const std::string& reader) {
    const Site site = scheduler.site(reader);
    return site.loops.size() != rank || site.statement->is_reduction();
  });
  return epilogue;
}

ContractionNest prepare_nest(Scheduler& scheduler, const Contraction& contraction, size_t outer,
                             bool may_use_tensor_cores) {
  const std::string& id = contraction.statement;
  const auto measure = [&](const std::vector<Axis>& axes) {
    const Site site = scheduler.site(id);
    std::vector<Dimension> dimensions;
    dimensions.reserve(axes.size());
    for (const Axis& axis : axes) {
      dimensions.push_back(
          {axis.loop, scheduler.likely_extent(site, axis.loop), Scheduler::is_extent_known(site, axis.loop)});
    }
    return dimensions;
  };
  ContractionNest nest{.statement = id,
                       .type = scheduler.site(id).statement->value->type,
                       .outer_loops = outer,
                       .batch = measure(contraction.batch),
                       .depth = measure(contraction.depth)};

  // Of several, the densest loop that is long enough for a tile, or else the longest.
  const auto take_tiled = [&](std::vector<Dimension> dimensions) {
    constexpr int64_t kLongEnough = 256;
    const auto best = std::ranges::max_element(
        dimensions.rbegin(), dimensions.rend(), {},
        [&](const Dimension& dimension) { return std::min(dimension.extent, kLongEnough); });
    Dimension tiled = *best;
    dimensions.erase(best.base() - 1);
    append(nest.batch, std::move(dimensions));
    return tiled;
  };
  nest.row = take_tiled(measure(contraction.rows));
  nest.column = take_tiled(measure(contraction.columns));
  require_reuse(nest, scheduler.target());
  if (may_use_tensor_cores) nest.tensor_type = tensor_type_of(scheduler, contraction);
  nest.operands = make_operands(scheduler, contraction, nest.tensor_type);
  keep_stageable_operands(nest, scheduler.site(id).statement->value);
  std::ranges::stable_sort(nest.depth, {}, [&](const Dimension& dimension) {
    constexpr int64_t kLongEnough = 16;
    return std::pair(std::min(dimension.extent, kLongEnough),
                     std::ranges::count_if(nest.operands, [&](const Operand& operand) {
                       return is_contiguous(operand.cell, dimension.loop);
                     }));
  });
  if (!contraction.is_product) nest.term_cost = cost_of(scheduler.site(id).statement->value) + 1;
  return nest;
}

// A short sum for each pair, such as a distance, is not worth an array if another reduction is all that takes
// it.
bool only_feeds_a_reduction(const Scheduler& scheduler, const std::string& id) {
  const Site site = scheduler.site(id);
  const size_t depth = reduction_depth(site);
  const LoopView pairs(scheduler, {id, depth - 1});
  const auto is_stored = [&](const Site& beside) {
    const Expr cell = target_of(*beside.statement);
    return mentions(cell, pairs.loop().name) &&
           (beside.statement->reducer == Reducer::None || mentions(cell, site.loops[depth - 2]->name));
  };
  return LoopView(scheduler, {id, depth}).work() < kLeastTermsOfAnArray &&
         std::ranges::none_of(pairs.sites(), is_stored);
}

bool is_sum_of_halves(const Statement& statement) {
  return statement.reducer == Reducer::Sum &&
         std::ranges::any_of(loads_in(statement.value), [](const Expr& cell) { return is_half(cell->type); });
}

}  // namespace

int64_t cost_of(const Expr& term) {
  constexpr int64_t kFunctionCost = 12;
  if (term->op == Op::Load || term->operands.empty()) return 0;
  const bool is_cheap = term->op != Op::Div && (term->op != Op::Call || term->function == Function::Abs ||
                                                (term->function == Function::Pow && term[1]->real == 2));
  int64_t cost = is_cheap ? 1 : kFunctionCost;
  for (const Expr& operand : term->operands) cost += cost_of(operand);
  return cost;
}

double ContractionNest::batches() const {
  return product_of(batch);
}

double ContractionNest::terms() const {
  return product_of(depth);
}

ContractionNest prepare_contraction(Scheduler& scheduler, const std::string& id, bool may_use_tensor_cores) {
  if (only_feeds_a_reduction(scheduler, id)) Scheduler::abandon("");
  inline_scalars(scheduler, id,
                 [&](const Site& site) { return reads(scheduler.site(id), site.statement->array); });
  const bool wants_tensor_cores = may_use_tensor_cores && is_sum_of_halves(*scheduler.site(id).statement);
  // A scale is exact and free in the epilogue, and would have to be rounded into an operand.
  if (wants_tensor_cores) scheduler.try_add("factor {}", id);
  keep_results_in_scalars(scheduler, id);
  // Tiles compute all their elements anyway, and only a result without gaps can be followed by its epilogue.
  if (scheduler.target().is_gpu && !scheduler.site(id).statement->conditions.empty())
    scheduler.try_add("speculate {}", id);
  const std::string term = to_string(scheduler.site(id).statement->value);
  std::vector<Expr> layout = result_layout(scheduler.site(id));
  const size_t outer = take_loops(scheduler, id);
  if (const auto found = as_contraction(scheduler.site(id), outer, layout);
      found && scheduler.target().is_gpu)
    collapse_short_loops(scheduler, *found, layout);
  const auto prepare = [&] {
    const std::optional<Contraction> found = as_contraction(scheduler.site(id), outer, layout);
    if (!found) Scheduler::abandon("");
    return prepare_nest(scheduler, *found, outer, may_use_tensor_cores);
  };
  ContractionNest nest = prepare();
  if (may_use_tensor_cores && !nest.tensor_type && scheduler.program().precision == Precision::Split) {
    const std::string unscale = fresh_name(id + "_unscale", statement_ids(scheduler.program()));
    if (const auto refusal = scheduler.attempt([&] { scheduler.add("split_operands {}", id); })) {
      if (!wants_tensor_cores)
        scheduler.note(fmt::format("{}: not scheduled on tensor cores, since {}.", id, *refusal));
    } else {
      scheduler.try_add("inline {}", unscale);
      nest = prepare();
      nest.parts_loop = scheduler.site(id).statement->reduced.back();
    }
  }
  if (wants_tensor_cores && !nest.tensor_type) {
    scheduler.note(fmt::format(
        "{}: not scheduled on tensor cores, since {} is no f32 product with a 16-bit side.", id, term));
  }
  nest.epilogue = find_epilogue(scheduler, id);
  return nest;
}

const Dimension& side_of(const ContractionNest& nest, const Operand& operand) {
  return operand.is_column ? nest.column : nest.row;
}

bool is_dense(const ContractionNest& nest, const Operand& operand, const Expr& cell) {
  return is_contiguous(cell, nest.depth.back().loop) || is_contiguous(cell, side_of(nest, operand).loop);
}

bool outgrows_inputs(const Scheduler& scheduler, const Operand& operand) {
  if (!operand.is_extracted) return false;
  return std::ranges::all_of(
      loads_in(scheduler.site(operand.array).statement->value), [&](const Expr& input) {
        return likely_cells(scheduler, operand.array) >= 2 * likely_cells(scheduler, input->name);
      });
}

void split_depth_over_blocks(Scheduler& scheduler, ContractionNest& nest, int64_t pieces, int64_t tile) {
  const std::string& id = nest.statement;
  Dimension& depth = nest.depth.back();
  const int64_t length = round_up(ceil_div(depth.extent, pieces), tile);
  scheduler.explain("There are too few tiles to fill the card, so blocks also share the terms.");
  const auto parts =
      scheduler.split(id, depth.loop, {length}, {depth.loop + "_piece", depth.loop + "_in_piece"});
  const Dimension piece{parts.front(), ceil_div(depth.extent, length), depth.is_known};
  depth = {parts.back(), length, true};

  std::vector<std::string> order = names_of(scheduler.site(id).loops);
  std::ranges::stable_partition(order, [&](const std::string& loop) { return loop == piece.loop; });
  scheduler.add("reorder {}", scheduler.references(id, order));
  std::erase_if(order, [&](const std::string& loop) { return contains(loops_of(nest.depth), loop); });
  std::ranges::stable_partition(order, [&](const std::string& loop) { return loop != nest.column.loop; });
  const std::string merge = fresh_name(id + "_merge", statement_ids(scheduler.program()));
  scheduler.add("rfactor {} {} as {}[{}] heap", id, piece.loop, scheduler.unused_name("partial"),
                join(order, ","));
  const Nest merging = scheduler.site(merge).loops;
  sink_epilogue(scheduler, nest, merge, merging[merging.size() - 2]->name);
  nest.epilogue.clear();
  nest.batch.insert(nest.batch.begin(), piece);
}

std::string buffer_layout(const Scheduler& scheduler, const std::string& statement, const std::string& array,
                          const std::string& name, const std::vector<std::string>& loops) {
  const Expr cell = accesses_to(array, {scheduler.site(statement)}).front().cell;
  std::vector<std::string> used;
  std::ranges::copy_if(loops, std::back_inserter(used),
                       [&](const std::string& loop) { return mentions(cell, loop); });
  return name + "[" + join(used, ",") + "]";
}

std::vector<std::string> sink_epilogue(Scheduler& scheduler, const ContractionNest& nest,
                                       const std::string& statement, const std::string& loop) {
  // The caller's string may belong to the tree, which each step replaces.
  const std::string target = loop;  // NOLINT(performance-unnecessary-copy-initialization)
  std::vector<std::string> sunk;
  for (const std::string& reader : nest.epilogue) {
    if (sunk.empty()) scheduler.explain("Finish each element while it is at hand.");
    if (scheduler.try_add("sink {} into {}", reader, scheduler.reference(statement, target)))
      sunk.push_back(reader);
  }
  return sunk;
}

}  // namespace tw
