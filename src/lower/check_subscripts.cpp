#include "lower/check_subscripts.h"

#include <fmt/core.h>

#include "lower/blocks.h"
#include "support/algorithm.h"
#include "support/text.h"

namespace tw {
namespace {

// The two were lowered apart, so each has laid out the scratch memory from its start.
void add_buffers(Module& module, Module& checks) {
  for (auto& [name, buffer] : checks.buffers) {
    if (buffer.space == Space::Workspace) buffer.offset = simplify(buffer.offset + module.workspace_bytes);
    if (buffer.space == Space::Worker) buffer.offset = simplify(buffer.offset + module.worker_bytes);
  }
  module.buffers.merge(checks.buffers);
  module.workspace_bytes = simplify(module.workspace_bytes + checks.workspace_bytes);
  module.worker_bytes = simplify(module.worker_bytes + checks.worker_bytes);
}

Expr is_sound_by(const Inspector& inspector) {
  return equal(load(inspector.record().name, Type::I64, {integer(0)}), integer(0, Type::I64));
}

std::string describe_statement(const Check& check) {
  return fmt::format("Statement {} (line {})", check.statement, check.origin.line);
}

std::string describe_access(const Check& check, const std::vector<Expr>& subscripts,
                            const std::vector<Expr>& shape) {
  const std::string& array = check.cell->name;
  return fmt::format(
      "{} {}, which {}.", check.kind == Check::Kind::Write ? "writes" : "reads", to_string(array, subscripts),
      check.kind == Check::Kind::Unwritten ? "was never written"
                                           : "is out of bounds for " + to_string(array, shape));
}

}  // namespace

Module lower_checked(const Inspector& inspector, Program scheduled, const Target& target,
                     const LowerOptions& options) {
  scheduled.signature.arrays.push_back(inspector.record());
  Module module = lower(std::move(scheduled), target, options);
  Program first = inspector.program;
  first.signature.name += "_check";
  Module checks = lower(std::move(first), target, options);
  add_buffers(module, checks);

  // A GPU's host reads no array, so there each kernel asks for itself.
  const Expr is_sound = is_sound_by(inspector);
  for (Kernel& kernel : module.kernels) {
    kernel.body = lowering::guarded(is_sound, std::move(kernel.body));
    kernel.starts_early = false;
  }
  if (!target.is_gpu) module.host = lowering::guarded(is_sound, std::move(module.host));
  module.kernels = concat(std::move(checks.kernels), std::move(module.kernels));
  module.host = concat({lowering::as_one(std::move(checks.host))}, std::move(module.host));
  return module;
}

Program join_checked(const Inspector& inspector, Program scheduled) {
  Program joined = inspector.program;
  joined.temporaries.merge(scheduled.temporaries);
  const Expr start = select(is_sound_by(inspector), integer(0), integer(1));
  joined.body.emplace_back(
      Loop{.name = "if'", .begin = start, .end = integer(1), .body = std::move(scheduled.body)});
  return joined;
}

std::string describe_fault(const Inspector& inspector, std::span<const int64_t> record,
                           const std::map<std::string, int64_t>& sizes) {
  if (record.front() == 0) return "";
  const Check& check = inspector.checks.at(record.front() - 1);
  size_t next = 1;
  std::vector<Expr> subscripts;
  std::vector<Expr> shape;
  for (const Expr& length : check.shape) {
    subscripts.push_back(integer(record[next++]));
    shape.push_back(integer(std::max<int64_t>(evaluate(length, sizes), 0)));
  }
  std::vector<std::string> iteration;
  iteration.reserve(check.loops.size());
  for (const std::string& loop : check.loops) iteration.push_back(fmt::format("{}={}", loop, record[next++]));
  return fmt::format("{}{} {}", describe_statement(check),
                     iteration.empty() ? "" : ", at " + join(iteration, ", ") + ",",
                     describe_access(check, subscripts, shape));
}

std::string explain_record(const Inspector& inspector) {
  std::string text = fmt::format(
      "// A checked build. After a call, {0}[0] is 0, or else nothing was computed and it is one of these\n"
      "// numbers. The subscripts follow it, and then the values of the loops.\n",
      inspector.record().name);
  int number = 0;
  for (const Check& check : inspector.checks) {
    text += fmt::format("//   {}: {}{} {}\n", ++number, describe_statement(check),
                        check.loops.empty() ? "" : ", in " + join(check.loops, ", ") + ",",
                        describe_access(check, check.cell->operands, check.shape));
  }
  return text + "//\n";
}

}  // namespace tw
