#include "cli/tuning_options.h"

#include <CLI/CLI.hpp>
#include <algorithm>

#include "cli/commands.h"
#include "support/text.h"

namespace tw::cli {
namespace {

using Units = std::map<std::string, double>;

const Units kSeconds{{"", 1}, {"ms", 1e-3}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
const Units kBytes{{"M", 0x1p20}, {"MB", 1e6}, {"MiB", 0x1p20}, {"G", 0x1p30}, {"GB", 1e9}, {"GiB", 0x1p30}};

/// A positive number with a unit.
template <typename Value>
CLI::Option* add_amount(CLI::App& command, const std::string& name, Value& value, const Units& units,
                        const std::string& help) {
  const bool is_time = &units == &kSeconds;
  const auto read = [&, name, is_time](const std::string& text) {
    constexpr double kMost = 1e15;
    char* rest = nullptr;
    const double number = std::strtod(text.c_str(), &rest);
    const auto unit = units.find(CLI::detail::trim_copy(rest));
    if (unit == units.end() || !(number > 0 && number * unit->second < kMost))
      throw UsageError(fmt::format("{} takes {}, not `{}`", name,
                                   is_time ? "a time such as 90s or 5m" : "a size such as 512MiB or 8GiB",
                                   text));
    value = number * unit->second;
  };
  return command.add_option_function<std::string>(name, read, help)->type_name(is_time ? "TIME" : "SIZE");
}

template <typename Value>
CLI::Option* add_count(CLI::App& command, const std::string& name, Value& value, int least, int most,
                       const std::string& help) {
  return command.add_option(name, value, help)
      ->check(CLI::Range(least, most).description(""))
      ->type_name("N");
}

CLI::Option* add_path(CLI::App& command, const std::string& name, std::optional<std::filesystem::path>& path,
                      const std::string& help) {
  return command.add_option_function<std::string>(
      name, [&](const std::string& text) { path = text; }, help);
}

tune::Strategy strategy_named(const std::string& name) {
  const std::vector<std::string> names(tune::kStrategyNames.begin(), tune::kStrategyNames.end());
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw UsageError(fmt::format("unknown strategy `{}`: the strategies are {}.{}", name,
                                 listing(names, "and"), did_you_mean(name, names)));
  }
  return static_cast<tune::Strategy>(found - names.begin());
}

void add_model_options(CLI::App& command, tune::ModelOptions& options) {
  constexpr int kMany = 1'000'000;
  CLI::Option* model =
      command.add_option("--model", options.name, "Let this language model propose")->type_name("NAME");
  CLI::Option* endpoint =
      command
          .add_option("--endpoint", options.endpoint,
                      "Its OpenAI-compatible server; the key is TILEWRIGHT_API_KEY or OPENAI_API_KEY")
          ->type_name("URL");
  model->needs(endpoint)->group("With a model");
  for (CLI::Option* option : {
           endpoint,
           command.add_flag("--rewrite-source", options.rewrites_source,
                            "The model rewrites C or CUDA, which is confined and tested but not proved"),
           add_count(command, "--max-calls", options.most_calls, 1, kMany,
                     "Requests to make at most (default: 100)"),
           add_count(command, "--max-tokens", options.most_tokens, 1, kMany, "Of an answer (default: 4096)"),
           add_amount(command, "--model-timeout", options.timeout, kSeconds,
                      "For one request (default: 120s)"),
           command.add_option("--temperature", options.temperature, "(default: 0.7)")
               ->check(CLI::Range(0.0, 2.0).description(""))
               ->type_name("T"),
           add_count(command, "--beam", options.beam_width, 1, 64, "Survivors of each round (default: 3)"),
           add_path(command, "--prompts", options.prompts, "Prompts that replace the built-in ones")
               ->type_name("FOLDER"),
       }) {
    option->needs(model)->group("With a model");
  }
}

void settle_strategy(const CLI::App& command, TuneOptions& options) {
  const bool has_model = command.count("--model") > 0;
  if (command.count("--strategy") == 0 && has_model) options.strategy = tune::Strategy::Meta;
  if (needs_model(options.strategy) == has_model) return;
  throw UsageError(fmt::format("--strategy {} {}", name_of(options.strategy),
                               has_model ? "takes no --model" : "needs --model and --endpoint"));
}

}  // namespace

void add_tune_options(CLI::App& command, TuneOptions& options) {
  add_amount(command, "--budget", options.budget, kSeconds, "For everything (default: 60s)");
  add_path(command, "--study", options.study, "Where every trial is kept (default: in the cache)")
      ->type_name("FILE");
  command
      .add_option_function<std::string>(
          "--strategy", [&](const std::string& name) { options.strategy = strategy_named(name); },
          "The default is search, or meta with a model; the others are baselines")
      ->type_name("search|random|meta|plain|cot");
  command.add_option("--from", options.start_variant, "Start from this variant of the study")
      ->type_name("ID")
      ->excludes("--schedule");
  add_count(command, "--trials", options.most_trials, 0, std::numeric_limits<int>::max(),
            "Stop after this many");
  add_amount(command, "--trial-limit", options.trial_limit, kSeconds, "For checking and timing one variant");
  add_amount(command, "--memory-limit", options.memory_limit, kBytes, "For each worker");
  add_count(command, "--jobs", options.jobs, 1, 256, "Variants to compile at once (default: by the cores)");
  command.add_option("--seed", options.seed, "Of the random choices")->type_name("N");
  command.add_flag("--no-remember", options.forgets, "Leave `auto` as it is");
  add_model_options(command, options.model);
  command.get_option("--rewrite-source")->excludes("--schedule");
  command.callback([&] { settle_strategy(command, options); });
}

}  // namespace tw::cli
