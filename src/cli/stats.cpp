#include "cli/json.h"
#include "session/layouts.h"
#include "support/columns.h"
#include "support/text.h"
#include "support/trimmed.h"

namespace tw::cli {
namespace {

std::string with_doubt(const Count& count, std::string_view figure) {
  return fmt::format("{}{}", count.is_exact ? "" : "about ", trimmed(figure));
}

std::string count_figure(const Count& count) {
  constexpr double kLargestInFull = 1e5;
  return with_doubt(
      count, count.value < kLargestInFull ? fmt::format("{:.0f}", count.value) : with_unit(count.value, ""));
}

std::string bytes_figure(const Count& bytes) {
  return with_doubt(bytes, describe_bytes(bytes.value));
}

std::string operations_table(const insight::Statistics& statistics) {
  std::vector<TableRow> rows;
  for (const insight::OperationCount& operation : statistics.operations)
    rows.push_back(
        {fmt::format("{} {}", name_of(operation.type), operation.name), count_figure(operation.count)});
  rows.push_back({"FLOP in all", count_figure(statistics.flops)});
  rows.push_back({"FLOP in the kernel as written", count_figure(statistics.needed_operations)});
  return "operations\n" + aligned_table(rows);
}

std::string traffic_table(const insight::Statistics& statistics) {
  // In the order of the enumeration.
  const std::array<std::string, 5> titles{
      statistics.target.is_gpu ? "global memory" : "arrays larger than L2", "arrays that fit L2",
      "arrays that fit L1", "shared memory", "registers"};
  std::vector<TableRow> rows{{"", "read", "written"}};
  for (const insight::Traffic& level : statistics.levels)
    rows.push_back(
        {titles.at(static_cast<size_t>(level.level)), bytes_figure(level.read), bytes_figure(level.written)});
  const std::string text = "bytes asked for\n" + aligned_table(rows);
  if (statistics.needed_operations.value == 0) return text;
  return text +
         fmt::format(
             "  {:.2f} FLOP a byte of the arguments and the workspace; {:.2f} if each argument moved once\n",
             statistics.roofline.intensity, statistics.roofline.best_intensity);
}

std::string kernel_summary(const insight::KernelStatistics& kernel) {
  const insight::Occupancy& occupancy = kernel.occupancy;
  std::string text = fmt::format("{}\n  launches: {}; blocks: {}; threads a block: {}; shared memory: {}\n",
                                 kernel.name, count_figure(kernel.launches), count_figure(kernel.blocks),
                                 kernel.threads, describe_bytes(static_cast<double>(kernel.shared_bytes)));
  text += "  for each thread, barriers: " + count_figure(kernel.barriers);
  if (kernel.signal_waits.value > 0) text += "; waits for signals: " + count_figure(kernel.signal_waits);
  if (kernel.registers) text += fmt::format("; registers: {}", *kernel.registers);
  if (kernel.spilled_bytes > 0) text += fmt::format("; bytes in local memory: {}", *kernel.spilled_bytes);
  std::vector<std::string> limits;
  for (const insight::Occupancy::Limit& limit : occupancy.limits) {
    if (limit.blocks == occupancy.blocks) limits.emplace_back(limit.resource);
  }
  return text + fmt::format("\n  occupancy: {} of {} warps, limited by {}; waves: {:.2f}\n", occupancy.warps,
                            occupancy.most_warps, listing(limits, "and"), kernel.waves);
}

std::string cost_of(const insight::AccessPattern& pattern) {
  if (pattern.banks) return fmt::format("passes: {} (best {})", pattern.banks->passes, pattern.banks->fewest);
  if (!pattern.sectors || pattern.means == census::Means::Tma || pattern.means == census::Means::Prefetch)
    return "";
  return fmt::format("{}: {} (best {})",
                     pattern.sectors->bytes == insight::kSectorBytes ? "sectors" : "lines",
                     pattern.sectors->touched, pattern.sectors->fewest);
}

/// Without those of registers, and those that never run.
std::string accesses_table(const std::vector<insight::AccessPattern>& patterns) {
  std::vector<TableRow> rows{{"", "pattern", "a request's cost", "runs", "line"}};
  for (const insight::AccessPattern& pattern : patterns) {
    if (pattern.level == insight::Level::Registers || pattern.count.value == 0) continue;
    rows.push_back({(pattern.is_write ? "write " : "read ") + pattern.name, pattern.judgement.summary,
                    cost_of(pattern), count_figure(pattern.count),
                    pattern.lines.empty() ? "" : std::to_string(pattern.lines.front())});
  }
  return "accesses\n" + aligned_table(rows, 3);
}

}  // namespace

int stats_command(const Options& options) {
  Job job = load_job(options);
  make_up_float_scalars(job);
  Binding binding = bind_shapes(job.program.signature, job.call);
  store_as_declared(job.program.signature, job.arrays, binding);
  job.program = specialize(job.program, binding.sizes);
  const insight::Subject subject(job.program, schedule_job(job, options), binding.arguments);
  const insight::Statistics statistics = insight::statistics_of(subject);
  const std::vector<insight::AccessPattern> patterns = insight::access_patterns_of(subject);
  if (options.json) {
    print(stats_json(job, statistics, patterns));
    return kSuccess;
  }
  std::vector<std::string> parts{describe(job) + "\n", operations_table(statistics),
                                 traffic_table(statistics)};
  for (const insight::KernelStatistics& kernel : statistics.kernels) parts.push_back(kernel_summary(kernel));
  parts.push_back(accesses_table(patterns));
  for (const std::string& note : statistics.notes) parts.push_back(wrapped("", note));
  print(join(parts, "\n"));
  return kSuccess;
}

}  // namespace tw::cli
