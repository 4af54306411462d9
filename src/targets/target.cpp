#include "targets/target.h"

#include <algorithm>

#include "support/error.h"
#include "support/text.h"

namespace tw {
namespace {

// In the order of the enumeration.
const std::vector<std::string>& backend_names() {
  static const std::vector<std::string> names{"cpu", "cuda", "sim", "interp", "opencl", "hip"};
  return names;
}

// AMD's CDNA 2 and CDNA 3 instruction set manuals: a compute unit has 64 KiB of LDS and four SIMDs, each with
// 512 registers for each of 64 lanes and room for eight waves.
GpuMachine cdna(std::string name, int compute_units, int f32_lanes) {
  return {.name = std::move(name),
          .multiprocessors = compute_units,
          .shared_bytes_per_block = 64 << 10,
          .shared_bytes_per_multiprocessor = 64 << 10,
          .threads_per_multiprocessor = 2048,
          .f32_lanes = f32_lanes,
          .f64_lanes = 64,
          .warp_size = 64,
          .registers_per_multiprocessor = 128 << 10,
          .registers_per_thread = 256,
          .dialect = Dialect::Hip};
}

// The local memory that OpenCL 1.2 promises, and the work-groups that nearly every GPU takes. OpenCL knows no
// warps, so their size only shapes tiles.
GpuMachine generic_opencl() {
  return {.name = "opencl",
          .multiprocessors = 32,
          .shared_bytes_per_block = 32 << 10,
          .shared_bytes_per_multiprocessor = 64 << 10,
          .threads_per_multiprocessor = 1024,
          .f32_lanes = 64,
          .f64_lanes = 16,
          .threads_per_block = 256,
          .has_shuffle = false,
          .dialect = Dialect::OpenCl};
}

/// The simulator takes every GPU.
std::vector<GpuMachine> gpu_machines_of(Backend backend) {
  const Dialect dialect = backend == Backend::Hip      ? Dialect::Hip
                          : backend == Backend::OpenCl ? Dialect::OpenCl
                                                       : Dialect::Cuda;
  std::vector<GpuMachine> machines = gpu_machines();
  if (backend != Backend::Sim)
    std::erase_if(machines, [&](const GpuMachine& machine) { return machine.dialect != dialect; });
  return machines;
}

/// Of OpenCL's devices, which no table can name.
bool is_device_number(std::string_view text) {
  return !text.empty() && text.size() <= 4 && text.find_first_not_of("0123456789") == std::string_view::npos;
}

}  // namespace

const std::vector<CpuMachine>& cpu_machines() {
  const auto rvv = [](std::string name, int bits, std::vector<std::string> features) {
    return CpuMachine{.name = std::move(name),
                      .vector_bytes = bits / 8,
                      .vector_registers = 31,  // the first holds masks
                      .has_fma = true,
                      .features = std::move(features),
                      .instruction_set = InstructionSet::Rvv,
                      .architecture = "riscv64"};
  };
  // For each architecture, the better machines come later.
  static const std::vector<CpuMachine> machines{
      {.name = "portable"},
      {.name = "avx2",
       .vector_bytes = 32,
       .has_fma = true,
       .features = {"avx2", "fma", "f16c"},
       .instruction_set = InstructionSet::X86,
       .architecture = "x86_64"},
      {.name = "avx512",
       .vector_bytes = 64,
       .vector_registers = 32,
       .has_fma = true,
       .features = {"avx2", "fma", "f16c", "avx512f", "avx512vl", "avx512bw", "avx512dq"},
       .l2_bytes = 1 << 20,
       .instruction_set = InstructionSet::X86,
       .architecture = "x86_64"},
      {.name = "neon",
       .vector_registers = 32,
       .has_fma = true,
       .features = {"neon"},
       .instruction_set = InstructionSet::Neon,
       .architecture = "aarch64"},
      // It has no vectors: each of these stands for up to four of its 32 scalar registers, less a few spare
      // ones.
      {.name = "riscv64",
       .vector_registers = 7,
       .has_fma = true,
       .features = {"rv64gc"},
       .architecture = "riscv64"},
      rvv("rvv", 128, {"rv64gcv"}),
      rvv("rvv256", 256, {"rv64gcv", "zvl256b"}),
      rvv("rvv512", 512, {"rv64gcv", "zvl512b"}),
  };
  return machines;
}

// CUDA C++ Programming Guide, "Compute Capabilities" and "Arithmetic Instructions". The multiprocessor counts
// are those of a T4, A100, RTX 3090, RTX 4070 and H100, and of half an MI250X and an MI300X; a device that is
// present reports its own. Each dialect's default is its last, and the simulator's the last of all.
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
      generic_opencl(),
      cdna("gfx90a", 110, 64),
      cdna("gfx942", 304, 128),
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
                .cpu = cpu_machines().front()};
  const std::vector<GpuMachine> gpus = gpu_machines_of(target.backend);
  target.gpu = gpus.back();
  target.is_gpu = target.backend != Backend::Cpu && target.backend != Backend::Interp;
  if (colon == std::string_view::npos) return target;

  const std::string_view machine = text.substr(colon + 1);
  if (target.backend == Backend::OpenCl) {
    if (!is_device_number(machine))
      fail("unknown device `{}` for target opencl: give its number, as `tilewright devices` does", machine);
    target.gpu.name = machine;
    return target;
  }
  std::vector<std::string> known;
  const auto choose = [&](const auto& table, auto& chosen) {
    for (const auto& entry : table) {
      known.push_back(entry.name);
      if (entry.name == machine) chosen = entry;
    }
    return std::ranges::find(known, machine) != known.end();
  };
  if (target.is_gpu && choose(gpus, target.gpu)) return target;
  const bool takes_cpu = !target.is_gpu || target.backend == Backend::Sim;
  target.is_gpu = false;
  if (takes_cpu && choose(cpu_machines(), target.cpu)) return target;
  fail("unknown machine `{}` for target {}: the machines are {}.{}", machine, backend, listing(known, "and"),
       did_you_mean(machine, known));
}

std::string to_string(const Target& target) {
  const std::string& backend = backend_names().at(static_cast<size_t>(target.backend));
  if (target.backend == Backend::Interp || (target.is_gpu && target.gpu.name == backend)) return backend;
  return backend + ":" + (target.is_gpu ? target.gpu.name : target.cpu.name);
}

}  // namespace tw
