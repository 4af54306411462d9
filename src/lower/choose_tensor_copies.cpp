// Decides which of the copies that are marked for TMA it can make, and leaves the others to threads.
//
// TMA needs arrays whose address and rows are multiples of 16 bytes. Where that depends on sizes, the kernel
// gets a twin whose threads make those copies, and the host launches the one that suits the call.
#include "analysis/conflicts.h"
#include "analysis/footprint.h"
#include "lower/kernels.h"
#include "lower/tensor_copy.h"
#include "lower/tensor_kernels.h"
#include "steps/edit.h"
#include "support/algorithm.h"

namespace tw::lowering {
namespace {

// CUDA Driver API, cuTensorMapEncodeTiled.
constexpr int64_t kTensorAlignment = 16;
constexpr size_t kMostDimensions = 5;

// What it takes of the sizes for TMA to make the copy.
Expr condition_for(const Context& context, const Site& copy, const std::string& buffer, const BoxCopy& box) {
  const Program& program = context.program;
  const Temporary& temporary = program.temporaries.at(buffer);
  const auto is_aligned = [&](const Expr& elements) {
    return equal(floor_mod(elements * bytes_of(temporary.type), kTensorAlignment), integer(0));
  };
  const bool is_global = program.argument(box.array) != nullptr
                             ? argument_alignment(context) >= kTensorAlignment
                             : std::ranges::none_of(slice(copy.loops, 0, scope_depth(box.array, copy.loops)),
                                                    [](const Loop* loop) { return is_shared_out(*loop); });
  // A store's boxes must not take the padding of its rows along, unless that lies beyond the array's edge.
  const Expr& row = temporary.shape.back();
  const bool is_clipped =
      is_integer(simplify(less_equal(box.extents.back(), box.origin.back() + row), ranges_of(copy.loops)), 1);
  // The waits around a store serve one writer, and no other reader.
  const bool is_simple = accesses_to(buffer, sites_in(program.body)).size() == 2 &&
                         (stored_shape(program, buffer).back() == row || is_clipped);
  if (!is_global || box.origin.size() > kMostDimensions || !(box.is_fill || is_simple) ||
      !fits_boxes(temporary) || !is_integer(simplify(is_aligned(box.origin.back())), 1)) {
    return boolean(false);
  }
  std::vector<Expr> tests;
  const int64_t elements = kTensorAlignment / bytes_of(temporary.type);
  if (!box.is_fill) tests.push_back(equal(floor_mod(box.extents.back(), elements), integer(0)));
  if (box.origin.size() > 1) {
    tests.push_back(equal(floor_mod(stored_shape(program, box.array).back(), elements), integer(0)));
  }
  // An empty array has no map, which matters only if the copy could run then.
  const std::vector<Expr> running = bounds_of(slice(copy.loops, 0, scope_depth(buffer, copy.loops)));
  for (const Expr& extent : box.extents)
    append(tests, not_implied(program, {less(integer(0), extent)}, running));
  return simplify(conjunction(not_implied(program, tidy_conditions(tests), {})));
}

void leave_to_threads(Temporary& temporary) {
  temporary.by_tma = false;
  // Threads that copy for themselves hold addresses and data.
  constexpr int kCopyingRegisters = 72;
  if (temporary.loader_registers > 0)
    temporary.loader_registers = std::max(temporary.loader_registers, kCopyingRegisters);
  if (!temporary.by_loader) temporary.ring = 1;
}

// A copy of the kernel with statements and locals of its own. `names` gets the locals' new names.
Node twin_of(Program& program, const Loop& kernel, std::map<std::string, std::string>& names) {
  Body twin{kernel};
  std::set<std::string> taken = names_in(program);
  for_each_loop(twin, [&](Loop& loop) {
    for (std::string& local : loop.locals) {
      const std::string name = names[local] = *taken.insert(fresh_name(local, taken)).first;
      program.temporaries[name] = program.temporaries.at(local);
      change_accesses(loop.body, local,
                      [&](const Expr& cell) { return load(name, cell->type, cell->operands); });
      local = name;
    }
  });
  std::set<std::string> ids = statement_ids(program);
  std::map<std::string, std::string> new_ids;
  for_each_statement(twin, [&](Statement& statement) {
    statement.id = new_ids[statement.id] = *ids.insert(fresh_name(statement.id, ids)).first;
  });
  for_each_statement(twin,
                     [&](Statement& statement) { statement.lags_after = new_ids[statement.lags_after]; });
  return std::move(twin.front());
}

void choose_in(Context& context, const Path& path) {
  Program& program = context.program;
  const Place place = place_of(program, path);
  std::vector<std::string> doubtful;
  std::vector<Expr> tests;
  for (auto& [name, temporary] : program.temporaries) {
    const std::optional<Site> copy = temporary.by_tma ? copy_of(program, name) : std::nullopt;
    if (!copy || !copy->is_inside(place.loop())) continue;
    const Expr condition =
        condition_for(context, *copy, name, std::get<BoxCopy>(as_box_copy(program, *copy, name)));
    if (is_integer(condition, 0)) {
      leave_to_threads(temporary);
    } else if (!is_integer(condition, 1)) {
      doubtful.push_back(name);
      tests.push_back(condition);
    }
  }
  if (doubtful.empty()) return;
  std::map<std::string, std::string> names;
  Node twin = twin_of(program, place.loop(), names);
  for (const std::string& name : doubtful) leave_to_threads(program.temporaries.at(names.at(name)));
  const Expr suits = conjunction(tidy_conditions(tests));
  context.launch_conditions[path.statement] = suits;
  context.launch_conditions[sites_in(twin).front().statement->id] = negation(suits);
  place.insert_after(std::move(twin));
}

}  // namespace

void choose_tensor_copies(Context& context) {
  Program& program = context.program;
  if (std::ranges::none_of(program.temporaries, [](const auto& entry) { return entry.second.by_tma; }))
    return;
  std::vector<Path> kernels;
  for_each_kernel(program.body, [&](Loop& kernel, const Nest& outer) {
    kernels.push_back({sites_in(kernel.body).front().statement->id, outer.size()});
  });
  for (const Path& kernel : kernels) choose_in(context, kernel);

  for (const auto& [name, temporary] : program.temporaries) {
    const std::optional<Site> copy = temporary.by_tma ? copy_of(program, name) : std::nullopt;
    if (!copy) continue;
    const auto box = std::get<BoxCopy>(as_box_copy(program, *copy, name));
    context.tensor_copies[name] = {copy->statement->id, box};
    if (program.argument(box.array) != nullptr) context.module.argument_alignment = kTensorAlignment;
  }
}

}  // namespace tw::lowering
