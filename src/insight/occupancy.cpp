#include "insight/occupancy.h"

#include "support/algorithm.h"

namespace tw::insight {
namespace {

// CUDA C++ Programming Guide, "Compute Capabilities", and the units of allocation of CUDA's occupancy
// calculator. A warp's registers all lie in one quarter of the multiprocessor.
constexpr int64_t kRegisterUnit = 256;
constexpr int64_t kQuarters = 4;

struct Allocation {
  std::string_view machine;
  int64_t most_blocks = 32;
  int64_t shared_unit = 128;
  int64_t reserved_shared_bytes = 1024;  // that the system takes for each block
};

constexpr std::array kAllocations{Allocation{"sm_75", 16, 256, 0}, Allocation{"sm_86", 16},
                                  Allocation{"sm_89", 24}};

Allocation allocation_of(const GpuMachine& machine) {
  if (machine.dialect != Dialect::Cuda) return {.shared_unit = 1, .reserved_shared_bytes = 0};
  const auto found = std::ranges::find(kAllocations, machine.name, &Allocation::machine);
  return found != kAllocations.end() ? *found : Allocation{};
}

}  // namespace

Occupancy occupancy_of(const Kernel& kernel, const GpuMachine& machine, std::optional<int> registers) {
  const Allocation allocation = allocation_of(machine);
  const int64_t block_warps = ceil_div(kernel.threads, machine.warp_size);
  Occupancy occupancy{.most_warps = machine.threads_per_multiprocessor / machine.warp_size};
  std::vector<Occupancy::Limit>& limits = occupancy.limits;

  limits.push_back({"threads", occupancy.most_warps / block_warps});
  if (registers.value_or(0) > 0) {
    const int64_t of_warp = round_up(*registers * machine.warp_size, kRegisterUnit);
    const int64_t warps = machine.registers_per_multiprocessor / kQuarters / of_warp * kQuarters;
    limits.push_back({"registers", warps / block_warps});
  }
  if (kernel.shared_bytes > 0) {
    const int64_t of_block =
        round_up(kernel.shared_bytes + allocation.reserved_shared_bytes, allocation.shared_unit);
    limits.push_back({"shared memory", machine.shared_bytes_per_multiprocessor / of_block});
  }
  if (machine.dialect == Dialect::Cuda) limits.push_back({"blocks", allocation.most_blocks});

  occupancy.blocks = std::ranges::min(limits, {}, &Occupancy::Limit::blocks).blocks;
  occupancy.warps = occupancy.blocks * block_warps;
  return occupancy;
}

}  // namespace tw::insight
