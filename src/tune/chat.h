// Asks a model, with patience and within limits, and keeps every exchange in the study.
#pragma once

#include "store/study.h"
#include "tune/chat_format.h"
#include "tune/http.h"

namespace tw::tune {

struct Answer {
  store::Id exchange = 0;
  std::string text;
  std::string problem;  // if there is no text
};

/// Throws an Error if the endpoint is no HTTP address, the key is unusable, or libcurl is missing.
void check_model_options(const ModelOptions& options);

class Chat {
 public:
  /// `seconds_left` is 0 once the search has to end.
  Chat(ModelOptions options, store::Study& study, store::Id run, uint64_t seed,
       std::function<double()> seconds_left);

  /// Tries again after a timeout, a 429 or a 5xx, waiting twice as long each time. Nothing if it has to stop
  /// for good. Throws an Error if the server has never answered and never will, as with a wrong address or
  /// key.
  std::optional<Answer> ask(store::Id variant, const Question& question);
  /// Notes in the study why an answer was of no use.
  void reject(const Answer& answer, const std::string& why) { study_.set_error(answer.exchange, why); }

  [[nodiscard]] int calls() const { return calls_; }
  /// Of those, the ones that the model answered.
  [[nodiscard]] int answers() const { return answers_; }
  /// Empty unless it gave up on the server.
  [[nodiscard]] const std::string& trouble() const { return trouble_; }

 private:
  struct Attempt {
    HttpResponse response;
    Answer answer;
  };

  Attempt attempt(store::Id variant, const Question& question, Request form);
  void wait(double seconds) const;

  ModelOptions options_;
  store::Study& study_;
  store::Id run_;
  uint64_t seed_;
  std::function<double()> seconds_left_;
  Request form_ = Request::Full;
  int calls_ = 0;
  int answers_ = 0;
  int failures_in_a_row_ = 0;
  std::string trouble_;
};

}  // namespace tw::tune
