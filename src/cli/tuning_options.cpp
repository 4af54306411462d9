#include "cli/tuning_options.h"

#include <algorithm>
#include <limits>

#include "support/text.h"

namespace tw::cli {
namespace {

tune::Strategy strategy_named(const std::string& name) {
  const std::vector<std::string> names(tune::kStrategyNames.begin(), tune::kStrategyNames.end());
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) {
    throw UsageError(fmt::format("unknown strategy `{}`: the strategies are {}.{}", name,
                                 listing(names, "and"), did_you_mean(name, names)));
  }
  return static_cast<tune::Strategy>(found - names.begin());
}

/// Any 64 bits, which is more than a count can hold.
uint64_t read_seed(const std::string& word) {
  char* rest = nullptr;
  const uint64_t seed = std::strtoull(word.c_str(), &rest, 0);
  if (word.empty() || *rest != '\0')
    throw UsageError(fmt::format("--seed takes a whole number, not `{}`", word));
  return seed;
}

void add_model_options(Command& command, tune::ModelOptions& options) {
  constexpr int kMany = 1'000'000;
  Flag model = command.text("--model", "NAME", options.name, "Let this language model propose");
  for (Flag flag : {
           command.text("--endpoint", "URL", options.endpoint,
                        "Its OpenAI-compatible server; the key is TILEWRIGHT_API_KEY or OPENAI_API_KEY"),
           command
               .toggle("--rewrite-source", options.rewrites_source,
                       "The model rewrites C or CUDA, which is confined and tested but not proved")
               .excludes("--schedule"),
           command.count("--max-calls", options.most_calls, 1, kMany,
                         "Requests to make at most (default: 100)"),
           command.count("--max-tokens", options.most_tokens, 1, kMany, "Of an answer (default: 4096)"),
           command.seconds("--model-timeout", options.timeout, "For one request (default: 120s)"),
           command.real("--temperature", options.temperature, 0, 2, "(default: 0.7)"),
           command.count("--beam", options.beam_width, 1, 64, "Survivors of each round (default: 3)"),
           command.text("--prompts", "FOLDER", options.prompts, "Prompts that replace the built-in ones"),
       }) {
    flag.needs("--model").under("With a model");
  }
  model.needs("--endpoint").under("With a model");
}

}  // namespace

void add_tune_options(Command& command, TuneOptions& options) {
  command.seconds("--budget", options.budget, "For everything (default: 60s)");
  command.text("--study", "FILE", options.study, "Where every trial is kept (default: in the cache)");
  command.option("--strategy", "search|random|meta|plain|cot",
                 "The default is search, or meta with a model; the others are baselines",
                 [&](const std::string& name) { options.strategy = strategy_named(name); });
  command
      .count("--from", options.start_variant, 0, std::numeric_limits<int64_t>::max(),
             "Start from the variant of the study with this id")
      .excludes("--schedule");
  command.count("--trials", options.most_trials, 0, std::numeric_limits<int>::max(), "Stop after this many");
  command.seconds("--trial-limit", options.trial_limit, "For checking and timing one variant");
  command.bytes("--memory-limit", options.memory_limit, "For each worker");
  command.count("--jobs", options.jobs, 1, 256, "Variants to compile at once (default: by the cores)");
  command.option("--seed", "N", "Of the random choices",
                 [&](const std::string& word) { options.seed = read_seed(word); });
  command.toggle("--no-remember", options.forgets, "Leave `auto` as it is");
  add_model_options(command, options.model);
}

void settle_strategy(const Command& command, TuneOptions& options) {
  const bool has_model = command.was_given("--model");
  if (!command.was_given("--strategy") && has_model) options.strategy = tune::Strategy::Meta;
  if (needs_model(options.strategy) == has_model) return;
  throw UsageError(fmt::format("--strategy {} {}", name_of(options.strategy),
                               has_model ? "takes no --model" : "needs --model and --endpoint"));
}

}  // namespace tw::cli
