#include "tune/chat_format.h"

#include <nlohmann/json.hpp>

#include "support/algorithm.h"
#include "support/error.h"
#include "support/text.h"

namespace tw::tune {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMostStepsInAnAnswer = 40;
constexpr int kDeepestNesting = 32;

/// Discarded if it is no JSON. Copying a value recurses, so what lies absurdly deep is dropped.
Json parse_shallow(std::string_view text) {
  return Json::parse(
      text, [](int depth, Json::parse_event_t, Json&) { return depth < kDeepestNesting; }, false);
}

/// Null if there is none.
Json member(const Json& object, const char* name) {
  return object.is_object() ? object.value(name, Json()) : Json();
}

Json object_schema(const Json& properties) {
  Json required = Json::array();
  for (const auto& property : properties.items()) required.push_back(property.key());
  return {{"type", "object"},
          {"properties", properties},
          {"required", required},
          {"additionalProperties", false}};
}

Json list_schema(const Json& item, size_t most) {
  return {{"type", "array"}, {"items", item}, {"minItems", 1}, {"maxItems", most}};
}

/// Models like to put words, fences or their thoughts around it, so this is the last one that has `key`.
Json object_in(std::string_view answer, const char* key) {
  constexpr int kMostStarts = 64;
  answer = answer.substr(0, answer.rfind('}') + 1);
  size_t start = answer.size();
  for (int tries = 0; tries < kMostStarts && start > 0; ++tries) {
    start = answer.rfind('{', start - 1);
    if (start == std::string_view::npos) break;
    Json object = parse_shallow(answer.substr(start));
    if (member(object, key).is_array()) return object;
  }
  fail("the answer is not a JSON object with a list \"{}\"", key);
}

std::vector<std::string> strings_in(const Json& list) {
  std::vector<std::string> strings;
  for (const Json& item : list) {
    if (!item.is_string()) fail("the answer's list holds something other than strings");
    strings.push_back(item.get<std::string>());
  }
  return strings;
}

}  // namespace

std::string request_body(const ModelOptions& options, const Question& question, Request form, uint64_t seed) {
  Json body{{"model", options.name},
            {"messages", Json::array({{{"role", "system"}, {"content", question.system}},
                                      {{"role", "user"}, {"content", question.user}}})}};
  if (form != Request::Bare)
    body.update({{"temperature", options.temperature}, {"max_tokens", options.most_tokens}, {"seed", seed}});
  if (form == Request::Full && !question.schema.empty()) {
    body["response_format"] = {
        {"type", "json_schema"},
        {"json_schema", {{"name", "answer"}, {"strict", true}, {"schema", Json::parse(question.schema)}}}};
  }
  return body.dump(-1, ' ', false, Json::error_handler_t::replace);
}

std::string content_of_reply(const std::string& body) {
  const Json choices = member(parse_shallow(body), "choices");
  if (!choices.is_array() || choices.empty()) fail("the reply is not a chat completion");
  if (member(choices.front(), "finish_reason") == "length") fail("the answer was too long, and was cut off");
  const Json content = member(member(choices.front(), "message"), "content");
  if (!content.is_string()) fail("the reply has no text");
  return content.get<std::string>();
}

std::string choice_schema(const std::vector<std::string>& primitives, size_t most) {
  return object_schema({{"primitives", list_schema({{"type", "string"}, {"enum", primitives}}, most)}})
      .dump();
}

std::vector<std::string> read_choice(const std::string& answer, const std::vector<std::string>& primitives) {
  std::vector<std::string> chosen;
  for (const std::string& name : strings_in(object_in(answer, "primitives").at("primitives"))) {
    if (contains(primitives, name)) append_unique(chosen, name);
  }
  if (chosen.empty()) fail("the answer names none of {}", listing(primitives, "and"));
  return chosen;
}

std::string steps_schema(const std::vector<std::string>& step_names, size_t most_undone,
                         bool with_reasoning) {
  Json properties = Json::object();
  if (with_reasoning) properties["reasoning"] = {{"type", "string"}};
  if (most_undone > 0) properties["undo"] = {{"type", "integer"}, {"minimum", 0}, {"maximum", most_undone}};
  const std::string pattern = fmt::format(R"(^({}) [A-Za-z0-9_ .,=>\[\]-]{{1,100}}$)", join(step_names, "|"));
  properties["steps"] = list_schema({{"type", "string"}, {"pattern", pattern}}, kMostStepsInAnAnswer);
  return object_schema(properties).dump();
}

StepsAnswer read_steps(const std::string& answer) {
  const Json object = object_in(answer, "steps");
  const std::vector<std::string> steps = strings_in(object.at("steps"));
  if (steps.size() > kMostStepsInAnAnswer) fail("the answer has more than {} steps", kMostStepsInAnAnswer);
  const Json undo = member(object, "undo");
  return {undo.is_number_unsigned() ? undo.get<size_t>() : 0, join(steps, "\n")};
}

std::string read_source_block(const std::string& answer) {
  constexpr std::string_view kFence = "```";
  std::string longest;
  for (size_t open = answer.find(kFence); open != std::string::npos;) {
    const size_t start = answer.find('\n', open);
    const size_t close = answer.find(kFence, start);
    if (close == std::string::npos) break;
    if (close - start - 1 > longest.size()) longest = answer.substr(start + 1, close - start - 1);
    open = answer.find(kFence, close + kFence.size());
  }
  if (longest.empty()) fail("the answer has no whole block of code between ``` fences");
  return longest;
}

}  // namespace tw::tune
