#include "tune/chat.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <thread>

#include "support/files.h"
#include "tune/messages.h"

namespace tw::tune {
namespace {

constexpr int kOk = 200;
constexpr double kFirstBackoff = 0.25;
constexpr int kMostFailuresInARow = 8;
constexpr int kTriesToConnect = 3;
constexpr size_t kLongestQuote = 300;

/// Without the line end that a key from a file may have.
std::string api_key() {
  for (const char* variable : kKeyVariables) {
    std::string key = environment(variable).value_or("");
    key.erase(key.find_last_not_of(" \r\n") + 1);
    if (std::ranges::any_of(key, [](unsigned char letter) { return std::iscntrl(letter) != 0; }))
      fail("{} holds a control character", variable);
    if (!key.empty()) return key;
  }
  return "";
}

/// Some servers quote a key that they reject. A stand-in such as "none" is no secret, and may be a word of
/// the answer.
std::string without_key(std::string text) {
  constexpr size_t kShortestSecret = 8;
  const std::string key = api_key();
  if (key.size() < kShortestSecret) return text;
  for (size_t at = text.find(key); at != std::string::npos; at = text.find(key, at))
    text.replace(at, key.size(), "[key]");
  return text;
}

/// Takes a server's address, the base of its API, or the whole address; a query stays at the end.
std::string completions_url(const std::string& endpoint) {
  const size_t query = std::min(endpoint.find('?'), endpoint.size());
  std::string url = endpoint.substr(0, query);
  url.erase(url.find_last_not_of('/') + 1);
  if (std::ranges::count(url, '/') == 2) url += "/v1";
  if (!url.ends_with("/chat/completions")) url += "/chat/completions";
  return url + endpoint.substr(query);
}

std::string describe_failure(const HttpResponse& response) {
  if (response.status == 0) return response.problem;
  std::string quote = response.body.substr(0, kLongestQuote);
  std::ranges::replace_if(
      quote, [](unsigned char letter) { return std::iscntrl(letter) != 0; }, ' ');
  return fmt::format("HTTP {}: {}", response.status, quote);
}

bool may_pass(const HttpResponse& response) {
  return response.status == 0 || response.status == 408 || response.status == 429 || response.status >= 500;
}

bool rejects_the_form(const HttpResponse& response) {
  return response.status == 400 || response.status == 422;
}

}  // namespace

void check_model_options(const ModelOptions& options) {
  if (host_of(options.endpoint).empty())
    fail("an endpoint starts with http:// or https:// and a host, as in http://127.0.0.1:8080/v1");
  api_key();
  require_http();
}

Chat::Chat(ModelOptions options, store::Study& study, store::Id run, uint64_t seed,
           std::function<double()> seconds_left)
    : options_(std::move(options)),
      study_(study),
      run_(run),
      seed_(seed),
      seconds_left_(std::move(seconds_left)) {}

std::optional<Answer> Chat::ask(store::Id variant, const Question& question) {
  for (Request form = form_; calls_ < options_.most_calls && seconds_left_() > 0;) {
    const auto [response, answer] = attempt(variant, question, form);
    if (response.status == kOk) {
      form_ = form;
      ++answers_;
      failures_in_a_row_ = 0;
      trouble_.clear();
      return answer;
    }
    if (seconds_left_() <= 0) break;
    trouble_ = answer.problem;
    if (rejects_the_form(response) && form != Request::Bare) {
      form = form == Request::Full && !question.schema.empty() ? Request::WithoutSchema : Request::Bare;
      continue;
    }
    ++failures_in_a_row_;
    const bool is_absent =
        response.status == 0 && !response.has_timed_out && failures_in_a_row_ >= kTriesToConnect;
    if (answers_ == 0 && (is_absent || !may_pass(response)))
      fail("the model's server cannot be used: {}", trouble_);
    if (failures_in_a_row_ >= kMostFailuresInARow) break;
    if (!may_pass(response)) return answer;  // it may be this question alone, as one that is too long
    const double backoff = std::max(std::ldexp(kFirstBackoff, failures_in_a_row_ - 1), response.retry_after);
    if (calls_ >= options_.most_calls || backoff >= seconds_left_()) break;  // no call would follow the wait
    wait(backoff);
  }
  return std::nullopt;
}

Chat::Attempt Chat::attempt(store::Id variant, const Question& question, Request form) {
  constexpr uint64_t kSeeds = 1 << 30;
  HttpRequest request{.url = completions_url(options_.endpoint),
                      .headers = {"Content-Type: application/json", "Expect:"},
                      .body = request_body(options_, question, form, (seed_ + calls_++) % kSeeds),
                      .timeout = std::min(options_.timeout, seconds_left_()),
                      .gives_up = [&] { return seconds_left_() <= 0; }};
  if (const std::string key = api_key(); !key.empty())
    request.headers.push_back("Authorization: Bearer " + key);
  const double start = now();
  Attempt made{.response = post(request)};
  made.response.body = without_key(made.response.body);
  try {
    if (made.response.status != kOk) throw Error(describe_failure(made.response));
    made.answer.text = content_of_reply(made.response.body);
  } catch (const Error& error) {
    made.answer.problem = error.what();
  }
  made.answer.exchange = study_.add(store::Exchange{run_, variant, options_.name, request.body,
                                                    made.response.body, made.answer.problem, now() - start});
  return made;
}

void Chat::wait(double seconds) const {
  constexpr double kNap = 0.05;
  for (const double end = now() + seconds; now() < end && seconds_left_() > 0;)
    std::this_thread::sleep_for(std::chrono::duration<double>(kNap));
}

}  // namespace tw::tune
