// The command line: its commands, and the exit status of each kind of failure.
#include <csignal>

#include "cli/job.h"
#include "cli/kernel_flags.h"
#include "support/text.h"

namespace tw::cli {
namespace {

constexpr int kMostRounds = 10'000;
constexpr const char* kOwnInput = "An input to use instead of random data";

std::string steps_footer() {
  std::string text = "Steps, for a --schedule file:\n";
  for (const StepHelp& step : step_help()) text += fmt::format("  {}\n      {}\n", step.usage, step.summary);
  return text + "\nExit status: 0 success; 1 a refusal, bad input or a wrong result; 2 a wrong command line.";
}

Command add_kernel_command(Command& program, const std::string& name, const std::string& help,
                           Options& options, int (*run)(const Options&)) {
  Command command = program.subcommand(name, help);
  command.text("kernel", "K.tw", options.kernel, "The kernel file").required();
  add_numbers_flag(command, options);
  add_build_flags(command, options);
  add_json_flag(command, options);
  command.runs([&options, run] {
    settle_kernel_flags(options, run == bench_command);
    return run(options);
  });
  return command;
}

void add_compiling_commands(Command& program, Options& options) {
  Command run = add_kernel_command(program, "run", "Run a kernel on .npy files", options, run_command);
  add_runner_flag(run, options);
  add_inputs_flag(run, options, "An input, or the first contents of an output");
  add_outputs_flag(run, options);
  run.toggle("--save-f32", options.saves_f32,
             "Save f16 and bf16 outputs as f32 (the default if an f32 input was rounded to one of them)");

  add_kernel_command(program, "plan", "Print the automatic schedule, as a .sched file", options, plan_command)
      .toggle("--tree", options.shows_tree, "Also show the scheduled loop tree");

  Command emit =
      add_kernel_command(program, "emit", "Print standalone C, CUDA, HIP or OpenCL", options, emit_command);
  emit.text("-o,--output", "FILE", options.output_file, "Write to this file instead");
  emit.text("--header", "FILE", options.header_file, "Also write a header that declares the function");
  emit.text("--name", "IDENTIFIER", options.function_name, "Of the function (default: the kernel's)");
  emit.toggle("--ir", options.shows_ir, "Print the thread-level IR instead of source");

  Command stats =
      add_kernel_command(program, "stats", "Count operations, bytes and bank conflicts, without running",
                         options, stats_command);
  add_inputs_flag(stats, options, kOwnInput);

  Command bench =
      add_kernel_command(program, "bench", "Check on random data, time, and compare with the vendor library",
                         options, bench_command);
  bench.flag("--schedule").describe("The steps to apply (default: auto); give several to compare them");
  add_runner_flag(bench, options);
  add_inputs_flag(bench, options, kOwnInput);
  bench.count("--rounds", options.rounds, 1, kMostRounds,
              "Samples of each rival (default: 5 to 21, by their length)");
  bench.toggle("--profile", options.profiles, "Add Nsight Compute's counters");

  for (Command* command : {&run, &emit, &bench}) {
    command->toggle("--checked", options.is_checked,
                    "Test the subscripts that come from data before the kernel runs, and report a bad one");
  }
}

void add_tuning_commands(Command& program, Options& options) {
  Command tune = add_kernel_command(program, "tune", "Search for a faster schedule, and keep every trial",
                                    options, tune_command);
  tune.flag("--schedule").describe("Where to start (default: recipe; none for a model or random search)");
  add_runner_flag(tune, options);
  add_inputs_flag(tune, options, kOwnInput);
  tune.text("-o,--output", "FILE", options.output_file, "Also write the winner here");
  add_tune_options(tune, options.tune);
  tune.runs([&options, tune] {
    settle_kernel_flags(options);
    if (!tune.was_given("--schedule")) options.schedules.clear();  // the strategy decides
    settle_strategy(tune, options.tune);
    return tune_command(options);
  });

  Command steps = add_kernel_command(program, "steps", "List the steps that are legal after a schedule",
                                     options, steps_command);
  steps.text("--at", "NAME", options.steps.at, "Only those that name this loop, statement or array");
  steps.toggle("--refused", options.steps.shows_refused, "Also those that are refused, with the reasons");

  Command prompts = program.subcommand("prompts", "Write the prompts for a language model, to edit them");
  prompts.text("folder", "FOLDER", options.output_file, "Files that are there already are kept").required();
  prompts.runs([&] { return prompts_command(options); });

  program.subcommand("worker", "").runs([&] { return worker_command(options); });  // `tune` starts it
}

void add_attention_command(Command& program, Options& options) {
  Command command =
      program.subcommand("attention", "Compute softmax(QK^T/sqrt(d))V for each batch of a binary file");
  command
      .text("input", "INPUT", options.input_file,
            "B, N and d as int32, then each batch's Q, K and V as N*d float32; all little-endian")
      .required();
  command.text("output", "OUTPUT", options.output_file, "Gets B*N*d float32");
  command.option(
      "--generate", "B,N,d", "First write a random INPUT; OUTPUT is then optional",
      [&](const std::string& text) {
        options.generated = parse_attention_sizes(text);
        if (options.generated) return;
        throw UsageError(fmt::format("--generate takes B,N,d, each from 0 to 2147483647, not `{}`", text));
      });
  add_build_flags(command, options);
  add_runner_flag(command, options);
  add_json_flag(command, options);
  command.runs([&] {
    if (!options.output_file && !options.generated)
      throw UsageError("attention needs an OUTPUT after its INPUT, or --generate B,N,d");
    settle_kernel_flags(options);
    return attention_command(options);
  });
}

void add_commands(Command& program, Options& options) {
  add_compiling_commands(program, options);
  add_tuning_commands(program, options);
  add_ui_command(program);
  add_profiled_command(program);
  add_attention_command(program, options);

  Command queues = program.subcommand("queues", "Explain why processes that share a GPU do not scale");
  add_queues_bench_commands(queues);
  add_queues_inspect_commands(queues);

  Command devices = program.subcommand("devices", "Show what this machine can run, and how to get the rest");
  add_json_flag(devices, options);
  devices.runs([&] { return devices_command(options); });

  program.footer(steps_footer);
}

int report_failures(int argc, const char* const* argv) {
  try {
    Options options;
    return run_command_line(argc, argv, TILEWRIGHT_VERSION,
                            "Tilewright: write the mathematics once; get a checked kernel at library speed.",
                            [&](Command& program) { add_commands(program, options); });
  } catch (const UsageError& error) {
    print_error(std::string(error.what()) + "\nRun `tilewright --help` for the usage.");
    return kWrongUsage;
  } catch (const MissingNumber& error) {
    print_error(fmt::format("{}; add -D {}=...", error.what(), join(error.names, "=... -D ")));
  } catch (const std::bad_alloc&) {
    print_error("out of memory");
  } catch (const std::exception& error) {
    print_error(error.what());
  }
  return kFailure;
}

}  // namespace
}  // namespace tw::cli

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // so that a limit on files' sizes is reported as a full disk is
  return tw::cli::report_failures(argc, argv);
}
