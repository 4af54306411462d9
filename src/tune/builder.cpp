#include "tune/builder.h"

#include <algorithm>

#include "codegen/codegen.h"
#include "ir/tree.h"
#include "runtime/nvrtc.h"
#include "steps/interface.h"
#include "support/hash.h"

namespace tw::tune {
namespace {

/// By how much the largest tile that is kept in vectors exceeds the registers. The C compiler reports
/// nothing.
store::Statistics cpu_statistics(const Module& module, const CpuMachine& machine) {
  int64_t largest = 0;
  for (const auto& [name, buffer] : module.buffers) {
    if (buffer.space == Space::Private && buffer.lanes > 1)
      largest = std::max(largest, constant_size(buffer.shape).value_or(0) * bytes_of(buffer.type));
  }
  const int64_t room = int64_t{machine.vector_registers} * machine.vector_bytes;
  return {{"spilled_bytes", static_cast<double>(std::max<int64_t>(largest - room, 0))}};
}

/// Each is the most that one of the module's kernels has.
store::Statistics gpu_statistics(const Module& module, const Target& target) {
  store::Statistics statistics;
  const auto note = [&](const char* name, int64_t value) {
    statistics[name] = std::max(statistics[name], static_cast<double>(value));
  };
  for (const Kernel& kernel : module.kernels) {
    note("block_threads", kernel.threads);
    note("shared_bytes", kernel.shared_bytes);
  }
  if (target.backend != Backend::Cuda) return statistics;
  for (const KernelReport& kernel : compile_cuda(module, target).report.kernels) {
    note("registers", kernel.registers);
    note("spilled_bytes", kernel.spill_store_bytes);
  }
  return statistics;
}

Variant variant_with_knobs(const Program& program, const Target& target, const Knobs& knobs, Result& result) {
  Variant variant = make_variant(program, target, {.kind = ScheduleChoice::Kind::Recipe, .knobs = knobs});
  result.schedule = to_string(variant.plan.schedule);
  result.knobs = variant.plan.knobs;
  return variant;
}

void compile(const Variant& variant, const Order& order, Result& result) {
  const Target& target = variant.target;
  Module module = lower(variant);
  result.code = digest({loadable_source(module, target), target.is_gpu ? to_string(module) : ""});
  result.statistics = target.is_gpu ? gpu_statistics(module, target) : cpu_statistics(module, target.cpu);
  const double spilled =
      result.statistics.contains("spilled_bytes") ? result.statistics.at("spilled_bytes") : 0;
  if (spilled > order.most_spilled_bytes.value_or(spilled)) {
    result.outcome = Outcome::Spills;
    result.reason = fmt::format("{} bytes of a thread's values do not fit its registers", spilled);
    return;
  }
  // CUDA's code is compiled by now, and loading it would disturb the device that is being timed.
  if (target.backend != Backend::Cuda) build_module(std::move(module), target);
  result.outcome = Outcome::Right;
}

}  // namespace

Variant variant_of(const Program& program, const Target& target, const std::string& schedule) {
  Schedule steps = parse_schedule(Source("schedule", schedule));
  if (const auto step = std::ranges::find_if(steps, changes_interface); step != steps.end())
    fail("`{}` changes how the kernel is called, which tuning has to leave as it is", to_string(*step));
  Program scheduled = apply_schedule(program, steps);
  return make_variant({.schedule = std::move(steps), .program = std::move(scheduled)}, target);
}

Result prepare(const Program& program, const Target& target, const Order& order) {
  const Candidate& candidate = order.candidate;
  Result result{.outcome = Outcome::Refused};
  try {
    const Variant variant = candidate.knobs ? variant_with_knobs(program, target, *candidate.knobs, result)
                                            : variant_of(program, target, candidate.schedule);
    result.outcome = Outcome::Unfit;
    compile(variant, order, result);
  } catch (const Error& error) {
    result.reason = error.what();
  } catch (const std::exception& error) {
    result.outcome = Outcome::Crashed;
    result.reason = error.what();
  }
  return result;
}

}  // namespace tw::tune
