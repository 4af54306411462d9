// Small modules for the simulator's tests. All read x[64], which holds 0, 1, 2 and so on, and write y[64].
#pragma once

#include <gtest/gtest.h>

#include <numeric>

#include "sim/simulator.h"

namespace tw {

inline const Expr kThread = thread_index();
inline const Expr kZero = integer(0);
inline const Expr kI = var("i");

using Fault = SimulationFault::Kind;
using Floats = std::vector<float>;
using Buffers = std::map<std::string, Buffer>;

inline Expr at(const std::string& buffer, const Expr& subscript, int lanes = 1) {
  return load(buffer, Type::F32, {subscript}, lanes);
}

inline Expr number(double value) {
  return real(value, Type::F32);
}

inline Store put(const std::string& buffer, const Expr& subscript, const Expr& value) {
  return {.buffer = buffer, .subscripts = {subscript}, .value = value, .statement = "set_" + buffer};
}

inline For repeat(const std::string& name, int64_t count, Block body) {
  return {.name = name, .begin = integer(0), .end = integer(count), .body = std::move(body)};
}

inline Buffer buffer(Space space, int64_t length, int64_t offset = 0, Type type = Type::F32) {
  return {.type = type, .shape = {integer(length)}, .space = space, .offset = integer(offset)};
}

inline Module cpu_module(Block host, Buffers buffers = {}) {
  buffers["x"] = buffers["y"] = buffer(Space::Argument, 64);
  return {.signature = {.name = "test",
                        .arrays = {{.name = "x", .shape = {integer(64)}, .read = true},
                                   {.name = "y", .shape = {integer(64)}, .written = true}}},
          .buffers = std::move(buffers),
          .host = std::move(host),
          .workspace_bytes = integer(256),
          .worker_bytes = integer(256)};
}

/// A kernel called main, of 4 threads a block, which starts by declaring the shared buffer s[16].
inline Module gpu_module(Block body, Buffers buffers = {}, int64_t blocks = 1) {
  if (buffers.emplace("s", buffer(Space::Shared, 16)).second) body.insert(body.begin(), Declare{"s"});
  Module module = cpu_module({Launch{"main", integer(blocks)}}, std::move(buffers));
  module.kernels = {{.name = "main", .threads = 4, .shared_bytes = 256, .body = std::move(body)}};
  module.argument_alignment = 16;
  return module;
}

/// The first `count` elements of y, which starts as -1.
inline Floats run(const Module& module, size_t count = 4) {
  Floats x(64);
  Floats y(64, -1);
  std::iota(x.begin(), x.end(), 0.0F);
  simulate(module, {.arrays = {x.data(), y.data()}});
  y.resize(count);
  return y;
}

inline testing::AssertionResult faults(const std::function<void()>& simulation, Fault kind,
                                       std::string_view reason) {
  try {
    simulation();
  } catch (const SimulationFault& fault) {
    const bool matches =
        fault.kind == kind && std::string_view(fault.what()).find(reason) != std::string::npos;
    return testing::AssertionResult(matches) << fault.what();
  }
  return testing::AssertionFailure() << "no fault";
}

inline testing::AssertionResult faults(const Module& module, Fault kind, std::string_view reason) {
  return faults([&] { run(module); }, kind, reason);
}

inline If by_thread(int64_t thread, Block body) {
  return {equal(thread_index(), integer(thread)), std::move(body)};
}

inline If by_warp(int64_t warp, Block body) {
  return {equal(warp_index(), integer(warp)), std::move(body)};
}

inline If by_block(int64_t block, Block body) {
  return {equal(block_index(), integer(block)), std::move(body)};
}

inline const Store kWrite = put("s", kZero, number(5));
inline const Store kRead = put("y", kZero, at("s", kZero));

/// One cluster of a kernel like gpu_module's.
inline Module cluster_module(int threads, int blocks, Block body, Buffers buffers = {}) {
  Module module = gpu_module(std::move(body), std::move(buffers), blocks);
  module.kernels[0].threads = threads;
  module.kernels[0].cluster = blocks;
  return module;
}

/// Puts `replacement` in place of each instruction of this kind that is `chosen`.
template <typename Kind>
void replace(
    Block& block, const Block& replacement,
    const std::function<bool(const Kind&)>& chosen = [](const Kind&) { return true; }) {
  for (Instruction& instruction : block) {
    if (const Kind* kind = instruction.as<Kind>(); kind != nullptr && chosen(*kind)) {
      instruction = If{boolean(true), replacement};
    } else if (For* loop = instruction.as<For>()) {
      replace(loop->body, replacement, chosen);
    } else if (If* branch = instruction.as<If>()) {
      replace(branch->then, replacement, chosen);
      replace(branch->otherwise, replacement, chosen);
    }
  }
}

}  // namespace tw
