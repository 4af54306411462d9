#include <algorithm>

#include "runtime/backends.h"
#include "runtime/devices.h"
#include "sim/simulator.h"

namespace tw {
namespace {

class Simulated final : public Executable {
 public:
  explicit Simulated(Module module) : module_(std::move(module)) {}

  void run(const Arguments& arguments, StreamHandle /*stream*/) override { simulate(module_, arguments); }

 private:
  Module module_;
};

}  // namespace

bool are_aligned(const Arguments& arguments, int alignment) {
  return std::ranges::all_of(arguments.arrays, [&](const void* array) {
    return reinterpret_cast<uintptr_t>(array) % alignment == 0;
  });
}

std::unique_ptr<Executable> build_module(Module module, const Target& target) {
  require_runnable(target);
  switch (target.backend) {
    case Backend::Cpu: return build_for_cpu(std::move(module), target);
    case Backend::Cuda:
    case Backend::Hip:
    case Backend::OpenCl: return build_for_gpu(std::move(module), target);
    case Backend::Sim: return std::make_unique<Simulated>(std::move(module));
    case Backend::Interp: break;
  }
  bug("the interpreter runs programs, not modules");
}

}  // namespace tw
