#include "measure/peaks.h"

#include <cstring>

#include "session/host_array.h"

namespace tw {
namespace {

constexpr int kBlockThreads = 256;
constexpr int kRounds = 3;

Module empty_module(const std::string& name, Type type, const std::vector<int64_t>& lengths) {
  std::vector<Expr> shape;
  shape.reserve(lengths.size());
  for (const int64_t length : lengths) shape.push_back(integer(length));
  return {.signature = {.name = name, .arrays = {{"data", type, shape, true, true}}},
          .buffers = {{"data", {.type = type, .shape = shape}}},
          .workspace_bytes = integer(0),
          .worker_bytes = integer(0)};
}

/// Runs `body` for each value of "worker" below `workers`, which on a GPU fill whole blocks.
void run_on_workers(Module& module, const Target& target, int64_t workers, Block body) {
  if (!target.is_gpu) {
    module.host.emplace_back(For{.name = "worker",
                                 .begin = integer(0),
                                 .end = integer(workers),
                                 .sharing = For::Sharing::Static,
                                 .body = std::move(body)});
    return;
  }
  const int threads = std::min(kBlockThreads, target.gpu.threads_per_block);
  body.insert(body.begin(), Let{"worker", block_index() * threads + thread_index()});
  module.kernels.push_back({.name = "main", .threads = threads, .body = std::move(body)});
  module.host.emplace_back(Launch{"main", integer(workers / threads)});
  module.argument_alignment = target.gpu.vector_bytes;
}

struct Chains {
  int64_t workers;
  int count;  // enough to hide the latency, and few enough to stay in registers
  int lanes;
  int unroll;
  int64_t iterations;
};

Chains chains_for(const Target& target, Type type) {
  if (!target.is_gpu) {
    return {target.threads, target.cpu.vector_registers * 3 / 4, target.cpu.vector_bytes / bytes_of(type), 1,
            1 << 20};
  }
  const GpuMachine& gpu = target.gpu;
  return {int64_t{gpu.multiprocessors} * gpu.threads_per_multiprocessor, 8, 1, 32,
          int64_t{4} * (type == Type::F64 ? gpu.f64_lanes : gpu.f32_lanes)};
}

Module multiply_add_module(const Target& target, Type type, const Chains& chains) {
  Module module = empty_module("multiply_add_peak", type, {chains.workers, chains.count, chains.lanes});
  module.signature.scalars = {{"factor", type}, {"addend", type}};
  module.buffers["chain"] = {.type = type,
                             .shape = {integer(chains.count), integer(chains.lanes)},
                             .space = Space::Private,
                             .lanes = chains.lanes};
  const auto in_lanes = [&](const char* name) {
    return chains.lanes == 1 ? var(name, type) : broadcast(var(name, type), chains.lanes);
  };
  const Expr factor = in_lanes("factor");
  const Expr addend = in_lanes("addend");

  Block body{Declare{"chain"}};
  Block steps;
  Block stores;
  for (int number = 0; number < chains.count; ++number) {
    const std::vector<Expr> own{integer(number), integer(0)};
    const std::vector<Expr> home{var("worker"), integer(number), integer(0)};
    const Expr link = load("chain", type, own, chains.lanes);
    const bool fuses = target.is_gpu || target.cpu.has_fma;
    body.emplace_back(Store{"chain", own, load("data", type, home, chains.lanes)});
    steps.emplace_back(
        Store{"chain", own, fuses ? call(Function::Fma, {link, factor, addend}) : link * factor + addend});
    stores.emplace_back(Store{"data", home, link});
  }
  For loop{.name = "step", .begin = integer(0), .end = integer(chains.iterations), .unroll = 1};
  for (int copy = 0; copy < chains.unroll; ++copy)
    loop.body.insert(loop.body.end(), steps.begin(), steps.end());
  body.emplace_back(std::move(loop));
  body.insert(body.end(), stores.begin(), stores.end());
  run_on_workers(module, target, chains.workers, std::move(body));
  return module;
}

Module copy_module(const Target& target, int64_t bytes) {
  const int vector_bytes = target.is_gpu ? target.gpu.vector_bytes : target.cpu.vector_bytes;
  const int lanes = vector_bytes / bytes_of(Type::F32);
  const int64_t vectors = bytes / 2 / vector_bytes;
  Module module = empty_module("copy_peak", Type::F32, {2, vectors * lanes});
  const Expr position = var("worker") * lanes;
  run_on_workers(
      module, target, vectors,
      {Store{"data", {integer(1), position}, load("data", Type::F32, {integer(0), position}, lanes)}});
  return module;
}

double best_seconds(const Module& module, int64_t bytes, const Target& target, Stopwatch& stopwatch) {
  constexpr uint8_t kFiller = 0x3F;  // an ordinary number as f32 and as f64
  std::optional<DeviceBuffer> device;
  std::optional<HostArray> host;
  Arguments arguments{.scalars = std::vector<ScalarValue>(module.signature.scalars.size(), 0.75)};
  if (target.is_gpu) {
    arguments.arrays = {device.emplace(bytes).data()};
    fill_device(arguments.arrays[0], kFiller, bytes);
  } else {
    arguments.arrays = {host.emplace(module.signature.name, Type::U8, Shape{bytes}).data()};
    std::memset(arguments.arrays[0], kFiller, bytes);
  }
  const std::unique_ptr<Executable> executable = build_module(module, target);
  const Work work = [&] { executable->run(arguments, stopwatch.stream()); };
  stopwatch.run(work);
  return quantile(stopwatch.compare({work}, kRounds)[0].samples, 0);
}

}  // namespace

Peaks measure_peaks(const Target& target, Type type, Stopwatch& stopwatch) {
  const Chains chains = chains_for(target, type);
  const int64_t elements = chains.workers * chains.count * chains.lanes;
  const double chain_seconds =
      best_seconds(multiply_add_module(target, type, chains), elements * bytes_of(type), target, stopwatch);
  const int64_t copied_bytes = int64_t{target.is_gpu ? 512 : 256} << 20;
  const double copy_seconds =
      best_seconds(copy_module(target, copied_bytes), copied_bytes, target, stopwatch);
  return {.flops = 2 * static_cast<double>(elements * chains.unroll * chains.iterations) / chain_seconds,
          .bytes_per_second = static_cast<double>(copied_bytes) / copy_seconds};
}

}  // namespace tw
