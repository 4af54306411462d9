// Gives each shared temporary a place in its block's memory. Two whose lives do not meet may have the same
// place, so a tile of results can reuse the rings that fed it. `place_barriers` keeps such uses apart.
#include "lower/allocate_shared.h"

#include "analysis/conflicts.h"
#include "lower/kernels.h"
#include "lower/tensor_kernels.h"
#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::lowering {
namespace {

// A range of the kernel's statements, in program order, both ends included.
struct Life {
  std::string name;
  size_t first = SIZE_MAX;
  size_t last = 0;
};

// From the first to the last child of the owner that uses it; the whole of the owner if a later iteration's
// fill may start early.
Life life_of(const Program& program, const std::string& name, const Loop& owner,
             const std::vector<Site>& kernel) {
  const auto position = [&](const Site& site) -> size_t {
    return std::ranges::find(kernel, site.statement, &Site::statement) - kernel.begin();
  };
  const Temporary& temporary = program.temporaries.at(name);
  const bool is_filled_early =
      temporary.ring > 1 || (temporary.by_loader && owner.marks.mapping == Mapping::Sequential);
  Life life{name};
  for (const Node& child : owner.body) {
    const std::vector<Site> sites = sites_in(child);
    if (!is_filled_early && accesses_to(name, sites).empty()) continue;
    life.first = std::min(life.first, position(sites.front()));
    life.last = position(sites.back());
  }
  return life;
}

void allocate(Context& context, const Loop& kernel) {
  const Program& program = context.program;
  const std::vector<Site> sites = sites_in(kernel.body);
  std::vector<Life> lives;
  int64_t signals = 0;
  // Its few cells are not worth a barrier across blocks.
  const bool is_cluster = bound_threads(kernel) > context.target.gpu.threads_per_block;
  const auto add_locals = [&](const Loop& loop, const Nest& outer) {
    for (const std::string& local : loop.locals) {
      if (program.temporaries.at(local).memory != Memory::Shared) continue;
      Life& life = lives.emplace_back(life_of(program, local, loop, sites));
      if (is_cluster) life = {local, 0, sites.size()};
      if (!is_handed_over(program, local)) continue;
      // A loader runs ahead of the others, and TMA's stores lag behind them.
      life.first = 0;
      const auto repeats = [](const Loop* other) {
        return other->marks.mapping == Mapping::Sequential || other->marks.persistent;
      };
      const bool is_last_use = program.temporaries.at(local).by_loader &&
                               std::ranges::none_of(outer, repeats) && !kernel.marks.persistent &&
                               !loop.marks.cluster && cluster_loops(outer).empty();
      if (!is_last_use) life.last = sites.size();
      if (program.temporaries.at(local).by_loader)
        signals += signal_bytes(program.temporaries.at(local).ring);
    }
  };
  add_locals(kernel, {});
  for_each_loop(kernel.body, add_locals);

  // Swizzled buffers are whole multiples of their alignment, so they leave no gaps if they come first.
  std::ranges::stable_partition(
      lives, [&](const Life& life) { return program.temporaries.at(life.name).swizzle > 0; });
  int64_t total = 0;
  std::vector<std::string> sizes;
  for (auto life = lives.begin(); life != lives.end(); ++life) {
    int64_t offset = 0;
    for (auto placed = lives.begin(); placed != life; ++placed) {
      if (placed->first > life->last || life->first > placed->last) continue;
      offset =
          std::max(offset, context.shared_offsets.at(placed->name) + shared_bytes(program, placed->name));
    }
    if (program.temporaries.at(life->name).swizzle > 0) offset = round_up(offset, kSharedAlignment);
    context.shared_offsets[life->name] = offset;
    total = std::max(total, offset + shared_bytes(program, life->name));
    sizes.push_back(fmt::format("{} for {}", shared_bytes(program, life->name), life->name));
  }
  total += signals;
  if (total > context.target.gpu.shared_bytes_per_block) {
    fail(
        "a block needs {} bytes of shared memory ({}), and {} has {}. Use smaller tiles or a shallower ring.",
        total, listing(sizes, "and"), context.target.gpu.name, context.target.gpu.shared_bytes_per_block);
  }
}

}  // namespace

int64_t shared_bytes(const Program& program, const std::string& name) {
  const Temporary& temporary = program.temporaries.at(name);
  const auto size = constant_size(stored_shape(program, name));
  if (!size) fail("{} is in shared memory, but its size is not a constant.", name);
  return round_up(*size * temporary.ring * bytes_of(temporary.type), kBufferAlignment);
}

bool share_bytes(const Context& context, const std::string& a, const std::string& b) {
  const auto& offsets = context.shared_offsets;
  return offsets.contains(a) && offsets.contains(b) &&
         offsets.at(a) < offsets.at(b) + shared_bytes(context.program, b) &&
         offsets.at(b) < offsets.at(a) + shared_bytes(context.program, a);
}

void allocate_shared(Context& context) {
  if (!context.target.is_gpu) return;
  for_each_kernel(context.program.body, [&](Loop& kernel, const Nest&) { allocate(context, kernel); });
}

}  // namespace tw::lowering
