// What the tuner says to its workers and to other ranks, and what they answer.
//
//   tuner: Greeting, then any number of   Order        worker: Phase..., then a Result
//                                         Comparison           Phase..., then Standings
//
// A worker that cannot go on, whatever it is asked, answers with a Failure.
#pragma once

#include "tune/problem.h"

namespace tw::tune {

using store::Outcome;

/// Seconds on a clock that never jumps, and that the processes of a machine share.
double now();

/// The recipe with these knobs if there are any, else the source if there is one, else the schedule.
struct Candidate {
  std::optional<Knobs> knobs;
  std::string schedule;
  std::string source;
};

struct Greeting {
  Problem problem;
  bool examines = false;  // rather than builds
  /// For a confined worker, which has no environment to find them by.
  std::vector<std::string> site_packages;
};

/// Asks for one trial.
struct Order {
  int64_t ticket = 0;  // comes back in the Result
  Candidate candidate;
  /// A schedule to take turns with, so that the machine's moods hit both alike.
  std::optional<std::string> rival;
  /// It is run even if its code is known already.
  bool is_wanted = true;
  std::optional<double> most_spilled_bytes;
  /// The recipe's time, if that is known. What is hardly faster needs no look at the roofline.
  double trusted_seconds = 0;
  double build_limit = 600;  // seconds
  double run_limit = 600;
};

struct Result {
  int64_t ticket = 0;
  Outcome outcome = Outcome::Right;
  std::string reason;
  std::string schedule;  // that the recipe wrote, if the candidate has knobs
  Knobs knobs;           // and all of that recipe's
  std::string code;      // a digest
  store::Statistics statistics;
  std::vector<double> samples;
  std::vector<double> rival_samples;
  double build_seconds = 0;
  double run_seconds = 0;  // of loading, checks and timing together
  store::Setting setting;
  int64_t rank = 0;
};

/// Asks for candidates to be checked and timed in turns, until the deadline.
struct Comparison {
  std::vector<Candidate> candidates;
  double deadline = 0;  // by `now()`
  bool with_peer = false;
};

struct Peer {
  std::string name;  // empty if there is none
  std::string product;
  bool computes_the_same = false;
  std::string file;
  std::vector<double> samples;
  std::vector<std::string> warnings;
  std::string why_none;
};

struct Standings {
  std::vector<Result> results;  // in the order of the candidates
  Peer peer;
};

/// What a worker turns to. Each has a time limit of its own, since setting up is not the candidate's doing.
enum class Phase : uint8_t { SetUp, Build, Run };

struct Failure {
  std::string reason;
};

/// Between ranks only: how many orders one can have in hand, and the end of its work.
struct Readiness {
  int64_t capacity = 0;
};
struct Dismissal {
  bool is_answer = false;
};

using Message =
    std::variant<Greeting, Order, Result, Comparison, Standings, Phase, Failure, Readiness, Dismissal>;

std::string encode(const Message& message);
/// Nothing if the bytes are no message.
std::optional<Message> decode(std::string_view bytes);

}  // namespace tw::tune
