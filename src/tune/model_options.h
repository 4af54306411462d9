// Which language model to ask, and how.
#pragma once

#include <array>
#include <filesystem>
#include <optional>
#include <string>

namespace tw::tune {

/// The first that is set is the key. It goes into a header of the requests and nowhere else.
constexpr std::array<const char*, 2> kKeyVariables{"TILEWRIGHT_API_KEY", "OPENAI_API_KEY"};

struct ModelOptions {
  std::string name;
  std::string endpoint;    // "http://127.0.0.1:8080/v1"; there is no default
  double timeout = 120;    // seconds for one request
  int most_calls = 100;    // requests, whatever comes of them
  int most_tokens = 4096;  // of an answer
  double temperature = 0.7;
  int beam_width = 3;
  std::optional<std::filesystem::path> prompts;  // a folder whose files replace the built-in ones
  bool rewrites_source = false;
};

}  // namespace tw::tune
