#include "queues/bench/busywork.h"

#include "ir/simplify.h"
#include "runtime/backends.h"
#include "runtime/host.h"

namespace tw::queues::bench {
namespace {

constexpr int kLinksPerStep = 256;
constexpr int kWaves = 8;

/// A grid that depends on a loop of the host is taken at that loop's first turn.
int64_t widest_launch(const Block& block, std::map<std::string, int64_t>& values) {
  int64_t widest = 0;
  for (const Instruction& instruction : block) {
    if (const auto* launch = instruction.as<Launch>()) {
      widest = std::max(widest, evaluate(launch->blocks, values));
    } else if (const auto* let = instruction.as<Let>(); let != nullptr && let->value->type == Type::Index) {
      values[let->name] = evaluate(let->value, values);
    } else if (const auto* branch = instruction.as<If>()) {
      widest =
          std::max({widest, widest_launch(branch->then, values), widest_launch(branch->otherwise, values)});
    } else if (const auto* loop = instruction.as<For>()) {
      values[loop->name] = evaluate(loop->begin, values);
      widest = std::max(widest, widest_launch(loop->body, values));
    }
  }
  return widest;
}

}  // namespace

Grid small_grid(const Target& target) {
  if (!target.is_gpu) return {};
  return {std::max(1, target.gpu.multiprocessors / 32), std::min(128, target.gpu.threads_per_block)};
}

Grid filling_grid(const Target& target) {
  if (!target.is_gpu) return {target.threads * kWaves, 1};
  const GpuMachine& gpu = target.gpu;
  const int threads = std::min(256, gpu.threads_per_block);
  return {gpu.multiprocessors * std::max(1, gpu.threads_per_multiprocessor / threads) * kWaves, threads};
}

Module busywork_module(const Target& target, const Grid& grid) {
  const std::vector<Expr> shape{integer(int64_t{grid.blocks} * grid.threads)};
  Module module{
      .signature = {.name = "busywork",
                    .sizes = {{"steps"}},
                    .scalars = {{"factor"}, {"addend"}},
                    .arrays = {{"data", Type::F32, shape, true, true}}},
      .buffers = {{"data", {.shape = shape}}, {"link", {.shape = {integer(1)}, .space = Space::Private}}},
      .workspace_bytes = integer(0),
      .worker_bytes = integer(0)};
  const Expr link = load("link", Type::F32, {integer(0)});
  const Expr factor = var("factor", Type::F32);
  const Expr addend = var("addend", Type::F32);
  const Expr next = target.is_gpu ? call(Function::Fma, {link, factor, addend}) : link * factor + addend;
  const For chain{.name = "turn",
                  .begin = integer(0),
                  .end = integer(kLinksPerStep),
                  .unroll = target.is_gpu ? kLinksPerStep : 1,
                  .body = {Store{"link", {integer(0)}, next}}};
  Block body{Declare{"link"}, Store{"link", {integer(0)}, load("data", Type::F32, {var("worker")})},
             For{.name = "step", .begin = integer(0), .end = var("steps"), .unroll = 1, .body = {chain}},
             Store{"data", {var("worker")}, link}};
  if (!target.is_gpu) {
    module.host = {For{.name = "worker",
                       .begin = integer(0),
                       .end = shape[0],
                       .sharing = grid.blocks > 1 ? For::Sharing::Static : For::Sharing::None,
                       .body = std::move(body)}};
    return module;
  }
  body.insert(body.begin(), Let{"worker", block_index() * grid.threads + thread_index()});
  module.kernels.push_back({.name = "busywork", .threads = grid.threads, .body = std::move(body)});
  module.host = {Launch{"busywork", integer(grid.blocks)}};
  return module;
}

double device_share(const Module& module, const Target& target) {
  if (!target.is_gpu) return std::min(1.0, 1.0 * threads_for(module, target) / usable_cores());
  std::map<std::string, int64_t> values;
  const auto blocks = static_cast<double>(std::max<int64_t>(widest_launch(module.host, values), 1));
  return std::min(1.0, blocks / target.gpu.multiprocessors);
}

}  // namespace tw::queues::bench
