#include "lower/lower.h"

#include <array>

#include "lower/passes.h"

namespace tw {
namespace {

using namespace lowering;  // NOLINT(google-build-using-namespace): this file is their table of contents

struct Pass {
  std::string_view name;
  void (*run)(Context&);
};

constexpr std::array kTreePasses{
    Pass{"map loops", map_loops},                        // marks mean what this target can do
    Pass{"settle GPU marks", settle_gpu_marks},          // and so do those for tensor cores
    Pass{"choose tensor copies", choose_tensor_copies},  // TMA where arrays allow it, else threads
    Pass{"pad products", pad_products},
    Pass{"pad tails", pad_tails},  // staged tiles become whole, and lose their guards
    Pass{"cheapen scores", cheapen_scores},
    Pass{"find safe loads", find_safe_loads},
    Pass{"merge threads", merge_threads},              // reductions over threads become shuffles
    Pass{"start reductions", start_reductions},        // initial values become statements
    Pass{"distribute tiles", distribute_tiles},        // tensor cores' tiles give their loops thread digits
    Pass{"spread over threads", spread_over_threads},  // a block's copies get thread digits
    Pass{"align streams", align_streams},
    Pass{"split vectors", split_vectors},            // lanes become the innermost loop
    Pass{"clip loops", clip_loops},                  // guards become bounds
    Pass{"flatten ring loops", flatten_ring_loops},  // a ring runs on through the loops around it
    Pass{"choose memory", choose_memory},            // registers keep only their thread's part
    Pass{"allocate shared", allocate_shared},
    Pass{"place barriers", place_barriers},
};

// Accesses to a ring name no slot until it is expanded, so there is no valid module between the two.
void make_module_with_rings(Context& context) {
  make_module(context);
  carry_fragments(context);
  expand_rings(context);
  pace_stores(context);
  split_roles(context);
}

constexpr std::array kModulePasses{
    Pass{"make module", make_module_with_rings},   // kernels, launches and buffers; fills move ahead
    Pass{"overlap products", overlap_products},    // lag and turns
    Pass{"wait for products", wait_for_products},  // each wgmma runs on until its registers are needed
    Pass{"tidy", tidy},
    Pass{"hoist guards", hoist_guards},  // whole tiles get a branch without guards
    Pass{"expand powers", expand_powers},
    Pass{"fuse multiply-adds", fuse_multiply_adds},
    Pass{"vectorize statements", vectorize_statements},
    Pass{"specialise on alignment", specialise_on_alignment},  // one kernel for round sizes, one for any
    Pass{"start copies early", start_copies_early},            // cp.async
    Pass{"swizzle buffers", swizzle_buffers},
    Pass{"spread over clusters", spread_over_clusters},  // more threads than a block holds
    Pass{"tidy", tidy},
    Pass{"hoist arrays", hoist_arrays},  // for C compilers, a thread's arrays live as long as it does
};

}  // namespace

Module lower(Program program, const Target& target, const LowerOptions& options,
             const LowerObserver& observer) {
  Context context{.program = std::move(program), .target = target, .options = options};
  for (const Pass& pass : kTreePasses) {
    pass.run(context);
    if (observer) observer(pass.name, &context.program, nullptr);
  }
  for (const Pass& pass : kModulePasses) {
    pass.run(context);
    if (observer) observer(pass.name, nullptr, &context.module);
  }
  return std::move(context.module);
}

}  // namespace tw
