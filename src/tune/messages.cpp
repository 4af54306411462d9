// Messages travel as CBOR, which unlike JSON text carries any bytes and any float.
#include "tune/messages.h"

#include <chrono>

#include "support/json_choices.h"

namespace tw::store {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Setting, device, target, threads, runner, numbers, precision)
}  // namespace tw::store

namespace tw::tune {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Problem, file_name, text, types, numbers, inputs, precision, target,
                                   threads, runner)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Candidate, knobs, schedule, source)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Greeting, problem, examines, site_packages)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Order, ticket, candidate, rival, is_wanted, most_spilled_bytes,
                                   trusted_seconds, build_limit, run_limit)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Result, ticket, outcome, reason, schedule, knobs, code, statistics,
                                   samples, rival_samples, build_seconds, run_seconds, setting, rank)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Comparison, candidates, deadline, with_peer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Peer, name, product, computes_the_same, file, samples, warnings, why_none)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Standings, results, peer)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Failure, reason)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Readiness, capacity)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Dismissal, is_answer)

double now() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

std::string encode(const Message& message) {
  std::string bytes;
  nlohmann::json::to_cbor(nlohmann::json(message), bytes);
  return bytes;
}

std::optional<Message> decode(std::string_view bytes) {
  try {
    return nlohmann::json::from_cbor(bytes).get<Message>();
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace tw::tune
