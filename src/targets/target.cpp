#include "targets/target.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

// In the order of the enumeration.
const std::vector<std::string>& backend_names() {
  static const std::vector<std::string> names{"cpu", "cuda", "sim", "interp"};
  return names;
}

}  // namespace

const std::vector<CpuMachine>& cpu_machines() {
  static const std::vector<CpuMachine> machines{
      {.name = "portable"},
      {.name = "avx2", .vector_bytes = 32, .has_fma = true, .features = {"avx2", "fma"}},
      {.name = "avx512",
       .vector_bytes = 64,
       .vector_registers = 32,
       .has_fma = true,
       .features = {"avx2", "fma", "avx512f", "avx512vl", "avx512bw", "avx512dq"},
       .l2_bytes = 1 << 20},
  };
  return machines;
}

// CUDA C++ Programming Guide, "Compute Capabilities" and "Arithmetic Instructions". The multiprocessor counts
// are those of a T4, A100, RTX 3090, RTX 4070 and H100; a device that is present reports its own.
const std::vector<GpuMachine>& gpu_machines() {
  const auto ampere = [](GpuMachine machine) {
    machine.has_async_copy = machine.has_mma = true;
    return machine;
  };
  const auto hopper = [&](GpuMachine machine) {
    machine.has_wgmma = machine.has_tma = true;
    return ampere(std::move(machine));
  };
  static const std::vector<GpuMachine> machines{
      {"sm_75", 40, 64 << 10, 64 << 10, 1024, 64, 2},
      ampere({"sm_80", 108, 163 << 10, 164 << 10, 2048, 64, 32}),
      ampere({"sm_86", 82, 99 << 10, 100 << 10, 1536, 128, 2}),
      ampere({"sm_89", 46, 99 << 10, 100 << 10, 1536, 128, 2}),
      hopper({"sm_90a", 132, 227 << 10, 228 << 10, 2048, 128, 64}),
  };
  return machines;
}

Target parse_target(std::string_view text) {
  const size_t colon = text.find(':');
  const std::string_view backend = text.substr(0, colon);
  const auto found = std::ranges::find(backend_names(), backend);
  if (found == backend_names().end()) {
    fail("unknown target `{}`: the targets are {}.{}", backend, listing(backend_names(), "and"),
         did_you_mean(backend == "gpu" ? "CUDA" : backend, backend_names()));
  }
  Target target{.backend = static_cast<Backend>(found - backend_names().begin()),
                .cpu = cpu_machines().front(),
                .gpu = gpu_machines().back()};
  target.is_gpu = target.backend == Backend::Cuda || target.backend == Backend::Sim;
  if (colon == std::string_view::npos) return target;

  const std::string_view machine = text.substr(colon + 1);
  std::vector<std::string> known;
  const auto choose = [&](const auto& table, auto& chosen) {
    for (const auto& entry : table) {
      known.push_back(entry.name);
      if (entry.name == machine) chosen = entry;
    }
    return std::ranges::find(known, machine) != known.end();
  };
  if (target.is_gpu && choose(gpu_machines(), target.gpu)) return target;
  target.is_gpu = false;
  if (target.backend != Backend::Cuda && choose(cpu_machines(), target.cpu)) return target;
  fail("unknown machine `{}` for target {}: the machines are {}.{}", machine, backend, listing(known, "and"),
       did_you_mean(machine, known));
}

std::string to_string(const Target& target) {
  const std::string& backend = backend_names().at(static_cast<size_t>(target.backend));
  if (target.backend == Backend::Interp) return backend;
  return backend + ":" + (target.is_gpu ? target.gpu.name : target.cpu.name);
}

}  // namespace tw
