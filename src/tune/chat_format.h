// The JSON of the OpenAI-compatible chat API, and of the answers that we ask for. Reading is lenient, since
// not every server holds its model to a schema. What cannot be read is an Error, in words that suit the model
// too.
#pragma once

#include <vector>

#include "tune/model_options.h"

namespace tw::tune {

struct Question {
  std::string system;
  std::string user;
  std::string schema;  // JSON; empty for free text
};

/// Servers differ in what they take, so a request that is rejected is made again with less.
enum class Request : uint8_t { Full, WithoutSchema, Bare };

std::string request_body(const ModelOptions& options, const Question& question, Request form, uint64_t seed);
/// The model's words. One that was cut off at the limit of tokens is an Error too.
std::string content_of_reply(const std::string& body);

std::string choice_schema(const std::vector<std::string>& primitives, size_t most);
/// Those of `primitives` that the answer names, without repeats.
std::vector<std::string> read_choice(const std::string& answer, const std::vector<std::string>& primitives);

struct StepsAnswer {
  size_t undo = 0;    // steps to take off the end first
  std::string steps;  // one a line
};

std::string steps_schema(const std::vector<std::string>& step_names, size_t most_undone, bool with_reasoning);
StepsAnswer read_steps(const std::string& answer);

/// The longest fenced block.
std::string read_source_block(const std::string& answer);

}  // namespace tw::tune
