#include "cli/kernel_flags.h"

#include "runtime/runner.h"
#include "session/precision.h"
#include "support/trimmed.h"

namespace tw::cli {
namespace {

constexpr int kMostThreads = 4096;

/// A flag whose values are NAME=VALUE. The same one may be given twice, but not with two values.
void add_assignments(Command& command, const std::string& flag, const std::string& shape,
                     const std::string& help,
                     const std::function<void(const std::string&, const std::string&)>& assign) {
  const auto read = [=, seen = std::map<std::string, std::string>()](const std::string& word) mutable {
    const size_t equals = word.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == word.size())
      throw UsageError(fmt::format("{} takes {}, not `{}`", flag, shape, word));
    const std::string name(trimmed(std::string_view(word).substr(0, equals)));
    const std::string value = word.substr(equals + 1);
    if (seen.try_emplace(name, value).first->second != value)
      throw UsageError(fmt::format("{} gives `{}` twice", flag, name));
    assign(name, value);
  };
  command.repeated(flag, shape, help, Command::Reader(read));
}

void blame_usage(const std::function<void()>& check) {
  try {
    check();
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

}  // namespace

void add_numbers_flag(Command& command, Options& options) {
  add_assignments(command, "-D", "NAME=VALUE", "A size or a scalar",
                  [&](const std::string& name, const std::string& text) {
                    const std::optional<Number> number = parse_number(text);
                    if (!number)
                      throw UsageError(fmt::format("-D {}={}: the value is not a number", name, text));
                    options.numbers[name] = *number;
                  });
}

void add_inputs_flag(Command& command, Options& options, const std::string& help) {
  add_assignments(command, "--in", "NAME=FILE", help,
                  [&](const std::string& name, const std::string& file) { options.inputs[name] = file; });
}

void add_outputs_flag(Command& command, Options& options) {
  add_assignments(command, "--out", "NAME=FILE", "Where to save an output",
                  [&](const std::string& name, const std::string& file) { options.outputs[name] = file; });
}

void add_build_flags(Command& command, Options& options) {
  command.repeated("--schedule", "auto|recipe[:KNOB=N,...]|none|FILE", "The steps to apply (default: auto)",
                   [&](const std::string& schedule) { options.schedules.push_back(schedule); });
  command.option(
      "--precision", "default|split|tf32",
      "Lets f32 products use tensor cores: split is close to f32, and tf32 keeps 11 bits of each "
      "operand",
      [&](const std::string& name) { blame_usage([&] { options.precision = parse_precision(name); }); });
  command.text("--target", "TARGET", options.target,
               "cpu, cuda, hip, opencl, sim or interp, with an optional machine as in cpu:avx2 or cuda:sm_80 "
               "(default: the GPU if there is one)");
  command.count("--threads", options.threads, 1, kMostThreads,
                "CPU threads (default: OMP_NUM_THREADS, else the usable cores)");
}

void add_runner_flag(Command& command, Options& options) {
  command.text("--runner", "COMMAND", options.runner,
               "Runs a CPU's code through this command, such as 'ssh board' (default for another "
               "architecture: qemu-user)");
}

void add_json_flag(Command& command, Options& options) {
  command.toggle("--json", options.json, "Report as JSON");
}

void settle_kernel_flags(Options& options, bool takes_several_schedules) {
  for (const auto& [name, number] : options.numbers) {
    if (options.inputs.contains(name)) throw UsageError(fmt::format("both -D and --in give `{}`", name));
  }
  if (options.schedules.empty()) options.schedules = {"auto"};
  if (options.schedules.size() > 1 && !takes_several_schedules)
    throw UsageError("only bench takes several schedules");
  blame_usage([&] {
    if (options.target) parse_target(*options.target);
    if (options.runner) with_runner(parse_target(options.target.value_or("cpu")), *options.runner);
  });
}

}  // namespace tw::cli
