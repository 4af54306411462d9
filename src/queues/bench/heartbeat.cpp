#include "queues/bench/heartbeat.h"

#include "ir/simplify.h"
#include "support/algorithm.h"

namespace tw::queues::bench {
namespace {

/// Tells the kernels from the plain ones in a profiler.
constexpr std::string_view kSuffix = "_beating";

Expr device_clock() {
  return Expr({.op = Op::Clock, .type = Type::I64});
}

/// `wanted`, or the nearest to it that the module's text does not hold.
std::string fresh_name(const std::string& text, std::string wanted) {
  while (text.find(wanted) != std::string::npos) wanted += 'x';
  return wanted;
}

/// Whether it stays a loop in the machine's code.
bool is_rolled(const For& loop) {
  const std::optional<int64_t> extent = as_integer(simplify(loop.end - loop.begin));
  return !extent || loop.unroll < ceil_div(*extent, loop.step);
}

bool has_rolled_loop(const Block& block) {
  bool found = false;
  visit(block, [&](const Instruction& instruction) {
    const auto* loop = instruction.as<For>();
    found = found || (loop != nullptr && is_rolled(*loop));
  });
  return found;
}

/// A CPU's innermost rolled loops turn faster than its clock can be read, so they are left alone.
void beat_in_loops(Block& block, const Instruction& beat, bool is_gpu) {
  for (Instruction& instruction : block) {
    if (auto* branch = instruction.as<If>()) {
      beat_in_loops(branch->then, beat, is_gpu);
      beat_in_loops(branch->otherwise, beat, is_gpu);
    } else if (auto* loop = instruction.as<For>()) {
      const bool beats = is_rolled(*loop) && (is_gpu || has_rolled_loop(loop->body));
      beat_in_loops(loop->body, beat, is_gpu);
      if (beats) loop->body.insert(loop->body.begin(), beat);
    }
  }
}

void beat_throughout(Block& body, const Instruction& beat, bool is_gpu) {
  beat_in_loops(body, beat, is_gpu);
  body.insert(body.begin(), beat);
  body.push_back(beat);
}

void rename_launches(Block& block) {
  for (Instruction& instruction : block) {
    if (auto* launch = instruction.as<Launch>()) launch->kernel += kSuffix;
    if (auto* loop = instruction.as<For>()) rename_launches(loop->body);
    if (auto* branch = instruction.as<If>()) {
      rename_launches(branch->then);
      rename_launches(branch->otherwise);
    }
  }
}

}  // namespace

Module with_heartbeat(Module module, const Target& target) {
  std::string text = to_string(module);
  for (const Size& size : module.signature.sizes) text += ' ' + size.name;
  for (const ScalarArgument& scalar : module.signature.scalars) text += ' ' + scalar.name;
  for (const auto& buffer : module.buffers) text += ' ' + buffer.first;
  const std::string cells = fresh_name(text, "beats");
  const std::string origin = fresh_name(text, "beat_origin");
  const std::string shift = fresh_name(text, "beat_shift");
  module.signature.name += kSuffix;
  append(module.signature.scalars, {{origin, Type::I64}, {shift, Type::I64}});
  module.signature.arrays.push_back({cells, Type::U8, {integer(kBeatCells)}, false, true});
  module.buffers[cells] = {.type = Type::U8, .shape = {integer(kBeatCells)}};

  const Expr cell = binary(Op::ShiftRight, device_clock() - var(origin, Type::I64), var(shift, Type::I64));
  const Expr clamped = minimum(maximum(cell, integer(0, Type::I64)), integer(kBeatCells - 1, Type::I64));
  const Store mark{cells, {cast(Type::Index, clamped)}, integer(1, Type::U8)};
  if (!target.is_gpu) {
    beat_throughout(module.host, mark, false);
    return module;
  }
  // An OpenCL device may be a processor, which runs the threads of a block one after another.
  const Instruction beat = target.gpu.dialect == Dialect::OpenCl
                               ? Instruction(mark)
                               : Instruction(If{equal(thread_index(), integer(0)), {mark}, {}});
  for (Kernel& kernel : module.kernels) {
    kernel.name += kSuffix;
    beat_throughout(kernel.body, beat, true);
  }
  rename_launches(module.host);
  return module;
}

Module clock_module(const Target& target) {
  Module module{
      .signature = {.name = "read_clock", .arrays = {{"ticks", Type::I64, {integer(1)}, false, true}}},
      .buffers = {{"ticks", {.type = Type::I64, .shape = {integer(1)}}}},
      .host = {Store{"ticks", {integer(0)}, device_clock()}},
      .workspace_bytes = integer(0),
      .worker_bytes = integer(0)};
  if (!target.is_gpu) return module;
  module.kernels.push_back({.name = "clock", .body = module.host});
  module.host = {Launch{"clock", integer(1)}};
  return module;
}

std::vector<Run> runs_in(std::span<const uint8_t> cells) {
  std::vector<Run> runs;
  for (int64_t cell = 1; cell + 1 < std::ssize(cells); ++cell) {
    if (cells[cell] == 0) continue;
    if (runs.empty() || runs.back().end + 1 != cell) runs.push_back({cell, cell});
    runs.back().end = cell;
  }
  return runs;
}

}  // namespace tw::queues::bench
