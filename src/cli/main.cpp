// The command line: its grammar, and the exit status of each kind of failure.
#include <CLI/CLI.hpp>

#include "cli/job.h"
#include "runtime/runner.h"
#include "support/text.h"

namespace tw::cli {
namespace {

constexpr int kMostThreads = 4096;
constexpr int kMostRounds = 10'000;

/// The NAME=VALUE options, as they were typed.
struct Assignments {
  std::vector<std::string> numbers, inputs, outputs;
};

std::string steps_footer() {
  std::string text = "Steps, for a --schedule file:\n";
  for (const StepHelp& step : step_help()) text += fmt::format("  {}\n      {}\n", step.usage, step.summary);
  return text + "\nExit status: 0 success; 1 a refusal, bad input or a wrong result; 2 a wrong command line.";
}

/// Takes one value each time it appears, so that it never swallows the kernel's name.
CLI::Option* add_repeatable(CLI::App& command, const std::string& name, std::vector<std::string>& values,
                            const std::string& value_name, const std::string& help) {
  return command.add_option(name, values, help)->type_name(value_name)->allow_extra_args(false);
}

void add_precision(CLI::App& command, Options& options) {
  const auto read = [&](const std::string& name) {
    try {
      options.precision = parse_precision(name);
    } catch (const Error& error) {
      throw UsageError(error.what());
    }
  };
  command
      .add_option_function<std::string>("--precision", read,
                                        "Lets f32 products use tensor cores: split is close to f32, and tf32 "
                                        "keeps 11 bits of each operand")
      ->type_name("default|split|tf32");
}

/// Those that say how a kernel is built, and --json.
void add_common_options(CLI::App& command, Options& options) {
  add_repeatable(command, "--schedule", options.schedules, "auto|recipe[:KNOB=N,...]|none|FILE",
                 command.get_name() == "bench"
                     ? "The steps to apply (default: auto); give several to compare them"
                     : "The steps to apply (default: auto)");
  add_precision(command, options);
  command
      .add_option(
          "--target", options.target,
          "cpu, cuda, hip, opencl, sim or interp, with an optional machine as in cpu:avx2 or cuda:sm_80 "
          "(default: the GPU if there is one)")
      ->type_name("TARGET");
  if (command.get_name() != "plan" && command.get_name() != "emit" && command.get_name() != "steps") {
    command
        .add_option("--runner", options.runner,
                    "Runs a CPU's code through this command, such as 'ssh board' (default for another "
                    "architecture: qemu-user)")
        ->type_name("COMMAND");
  }
  command
      .add_option("--threads", options.threads,
                  "CPU threads (default: OMP_NUM_THREADS, else the usable cores)")
      ->check(CLI::Range(1, kMostThreads).description(""))
      ->type_name("N");
  command.add_flag("--json", options.json, "Report as JSON");
}

CLI::App& add_kernel_command(CLI::App& app, const std::string& name, const std::string& help,
                             Options& options, Assignments& assignments) {
  CLI::App& command = *app.add_subcommand(name, help);
  command
      .add_option_function<std::string>(
          "kernel", [&](const std::string& path) { options.kernel = path; }, "The kernel file")
      ->type_name("K.tw")
      ->required();
  add_repeatable(command, "-D", assignments.numbers, "NAME=VALUE", "A size or a scalar");
  add_common_options(command, options);
  return command;
}

void add_attention_command(CLI::App& app, Options& options) {
  CLI::App& command =
      *app.add_subcommand("attention", "Compute softmax(QK^T/sqrt(d))V for each batch of a binary file");
  command
      .add_option_function<std::string>(
          "input", [&](const std::string& path) { options.input_file = path; },
          "B, N and d as int32, then each batch's Q, K and V as N*d float32; all little-endian")
      ->type_name("INPUT")
      ->required();
  command
      .add_option_function<std::string>(
          "output", [&](const std::string& path) { options.output_file = path; }, "Gets B*N*d float32")
      ->type_name("OUTPUT");
  const auto read_sizes = [&](const std::string& text) {
    options.generated = parse_attention_sizes(text);
    if (!options.generated) {
      throw UsageError(fmt::format("--generate takes B,N,d, each from 0 to 2147483647, not `{}`", text));
    }
  };
  command
      .add_option_function<std::string>("--generate", read_sizes,
                                        "First write a random INPUT; OUTPUT is then optional")
      ->type_name("B,N,d");
  add_common_options(command, options);
}

void add_tuning_commands(CLI::App& app, Options& options, Assignments& assignments) {
  const auto set_output = [&](const std::string& path) { options.output_file = path; };
  CLI::App& tune = add_kernel_command(app, "tune", "Search for a faster schedule, and keep every trial",
                                      options, assignments);
  tune.get_option("--schedule")
      ->description("Where to start (default: recipe; none for a model or random search)");
  add_repeatable(tune, "--in", assignments.inputs, "NAME=FILE", "An input to use instead of random data");
  tune.add_option_function<std::string>("-o,--output", set_output, "Also write the winner here")
      ->type_name("FILE");
  add_tune_options(tune, options.tune);

  CLI::App& steps = add_kernel_command(app, "steps", "List the steps that are legal after a schedule",
                                       options, assignments);
  steps.add_option("--at", options.steps.at, "Only those that name this loop, statement or array")
      ->type_name("NAME");
  steps.add_flag("--refused", options.steps.shows_refused, "Also those that are refused, with the reasons");

  app.add_subcommand("prompts", "Write the prompts for a language model, to edit them")
      ->add_option_function<std::string>("folder", set_output, "Files that are there already are kept")
      ->type_name("FOLDER")
      ->required();
  app.add_subcommand("worker")->group("");  // `tune` starts it
}

void add_commands(CLI::App& app, Options& options, Assignments& assignments) {
  CLI::App& run = add_kernel_command(app, "run", "Run a kernel on .npy files", options, assignments);
  add_repeatable(run, "--in", assignments.inputs, "NAME=FILE",
                 "An input, or the first contents of an output");
  add_repeatable(run, "--out", assignments.outputs, "NAME=FILE", "Where to save an output");
  run.add_flag("--save-f32", options.saves_f32,
               "Save f16 and bf16 outputs as f32 (the default if an f32 input was rounded to one of them)");

  CLI::App& plan =
      add_kernel_command(app, "plan", "Print the automatic schedule, as a .sched file", options, assignments);
  plan.add_flag("--tree", options.shows_tree, "Also show the scheduled loop tree");

  CLI::App& emit =
      add_kernel_command(app, "emit", "Print standalone C, CUDA, HIP or OpenCL", options, assignments);
  emit.add_option_function<std::string>(
          "-o,--output", [&](const std::string& path) { options.output_file = path; },
          "Write to this file instead")
      ->type_name("FILE");
  emit.add_flag("--ir", options.shows_ir, "Print the thread-level IR instead of source");

  CLI::App& bench = add_kernel_command(
      app, "bench", "Check on random data, time, and compare with the vendor library", options, assignments);
  add_repeatable(bench, "--in", assignments.inputs, "NAME=FILE", "An input to use instead of random data");
  bench.add_option("--rounds", options.rounds, "Samples of each rival (default: 5 to 21, by their length)")
      ->check(CLI::Range(1, kMostRounds).description(""))
      ->type_name("N");

  for (CLI::App* command : {&run, &emit, &bench}) {
    command->add_flag("--checked", options.is_checked,
                      "Test the subscripts that come from data before the kernel runs, and report a bad one");
  }

  add_tuning_commands(app, options, assignments);
  add_attention_command(app, options);

  app.add_subcommand("devices", "Show what this machine can run, and how to get the rest")
      ->add_flag("--json", options.json, "Report as JSON");
}

template <typename Value>
std::map<std::string, Value> split_assignments(std::string_view option,
                                               const std::vector<std::string>& words) {
  std::map<std::string, Value> values;
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (equals == std::string::npos || equals == 0 || equals + 1 == word.size()) {
      throw UsageError(
          fmt::format("{} takes NAME={}, not `{}`", option, option == "-D" ? "VALUE" : "FILE", word));
    }
    const std::string name = CLI::detail::trim_copy(word.substr(0, equals));
    const std::string value = word.substr(equals + 1);
    if (values.try_emplace(name, value).first->second != value) {
      throw UsageError(fmt::format("{} gives `{}` twice", option, name));
    }
  }
  return values;
}

/// Checks all that can be checked without opening a file.
void complete(Options& options, const Assignments& assignments, const std::string& command) {
  options.inputs = split_assignments<std::filesystem::path>("--in", assignments.inputs);
  options.outputs = split_assignments<std::filesystem::path>("--out", assignments.outputs);
  for (const auto& [name, text] : split_assignments<std::string>("-D", assignments.numbers)) {
    const std::optional<Number> number = parse_number(text);
    if (!number) throw UsageError(fmt::format("-D {}={}: the value is not a number", name, text));
    if (options.inputs.contains(name)) throw UsageError(fmt::format("both -D and --in give `{}`", name));
    options.numbers[name] = *number;
  }
  if (command == "attention" && !options.output_file && !options.generated) {
    throw UsageError("attention needs an OUTPUT after its INPUT, or --generate B,N,d");
  }
  if (options.schedules.empty() && command != "tune") options.schedules = {"auto"};
  if (options.schedules.size() > 1 && command != "bench")
    throw UsageError("only bench takes several schedules");
  try {
    if (options.target) parse_target(*options.target);
    if (options.runner) with_runner(parse_target(options.target.value_or("cpu")), *options.runner);
  } catch (const Error& error) {
    throw UsageError(error.what());
  }
}

int dispatch(int argc, const char* const* argv) {
  const std::map<std::string, int (*)(const Options&)> commands{
      {"run", run_command},      {"plan", plan_command},           {"emit", emit_command},
      {"bench", bench_command},  {"attention", attention_command}, {"devices", devices_command},
      {"tune", tune_command},    {"steps", steps_command},         {"prompts", prompts_command},
      {"worker", worker_command}};
  CLI::App app("Tilewright: write the mathematics once; get a checked kernel at library speed.",
               "tilewright");
  app.set_version_flag("--version", "tilewright " TILEWRIGHT_VERSION);
  app.require_subcommand(1);
  Options options;
  Assignments assignments;
  add_commands(app, options, assignments);
  app.footer(steps_footer);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    if (!app.get_subcommands().empty() || (argc > 1 && argv[1][0] == '-')) throw UsageError(error.what());
    std::vector<std::string> names;
    names.reserve(commands.size());
    for (const auto& entry : commands) names.push_back(entry.first);
    std::erase(names, "worker");
    const std::string word = argc > 1 ? argv[1] : "";
    throw UsageError(fmt::format("{}: the commands are {}.{}",
                                 argc > 1 ? "unknown command `" + word + "`" : "no command",
                                 listing(names, "and"), did_you_mean(word, names)));
  }
  const std::string command = app.get_subcommands().front()->get_name();
  complete(options, assignments, command);
  return commands.at(command)(options);
}

int report_failures(int argc, const char* const* argv) {
  try {
    return dispatch(argc, argv);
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
  return tw::cli::report_failures(argc, argv);
}
