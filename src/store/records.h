// The rows of a study, as values. docs/studies.md describes the file.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tw::store {

/// Of a row in its table. Ids grow with time and are never used again.
using Id = int64_t;

struct Kernel {
  std::string file_name;
  std::string text;
  std::string types;        // that the data gave to untyped arguments: "a=f64,b=f64"
  std::string fingerprint;  // of the parsed kernel, which comments and spacing leave alone
};

/// A node of the tree. It holds its whole schedule, so it means the same whatever becomes of its ancestors.
struct Variant {
  Id id = 0;
  std::optional<Id> parent;  // only the root, the kernel as written, has none
  std::string proposer;      // "recipe", "search", "model:NAME", "user", ...
  std::string schedule;      // as a .sched file
  std::string source;        // if not empty, unproved code that stands in the place of a schedule
  /// If a recipe wrote the schedule: the knobs that it was given, and all that it has. "a=1,b=2".
  std::optional<std::string> given_knobs;
  std::string knobs;
  std::optional<Id> exchange;  // in which a model proposed it
  std::string name;
  bool is_hidden = false;
  bool is_deleted = false;
};

/// All that can change in a Variant.
struct Labels {
  std::string name;
  bool is_hidden = false;
  bool is_deleted = false;

  bool operator==(const Labels&) const = default;
};

/// Where and on what a variant is tried. Proofs use the sizes, so even a refusal belongs to a setting.
struct Setting {
  std::string device;   // "NVIDIA H100 80GB HBM3"
  std::string target;   // "cuda:sm_90a"
  int64_t threads = 0;  // 0 on a GPU
  std::string runner;
  std::string numbers;  // sizes and scalars: "l=8,m=8,n=8"
  std::string precision;

  auto operator<=>(const Setting&) const = default;
};

enum class Outcome : uint8_t {
  Right,      // checked and timed
  Refused,    // a step is not legal, or the knobs do not suit the recipe
  Unfit,      // legal, but it cannot be built for the machine
  Spills,     // not run, since it does not keep its values in registers
  Duplicate,  // not run, since another variant has the same code
  Wrong,
  Crashed,
  TimedOut,
  OutOfMemory,
};

/// "right", "timed_out".
const std::string& name_of(Outcome outcome);
/// A name from a later version of the program reads as Crashed.
Outcome outcome_named(const std::string& name);

/// "registers", "shared_bytes", and whatever else is worth knowing of a variant in a setting.
using Statistics = std::map<std::string, double>;

struct Trial {
  Id variant = 0;
  Id setting = 0;
  std::optional<Id> run;
  Outcome outcome = Outcome::Right;
  std::string reason;           // unless it is Right
  std::string code;             // a digest of the generated code
  std::vector<double> samples;  // seconds a call
  /// The variant that it took turns with, and that one's samples.
  std::optional<Id> rival;
  std::vector<double> rival_samples;
  bool is_final = false;  // of a re-timing at the end of a run
  int64_t rank = 0;       // of the process that made it
  Id id = 0;
};

/// One call to a model, as its bodies were sent and received.
struct Exchange {
  Id run = 0;
  Id variant = 0;  // that the model was shown
  std::string model;
  std::string request;
  std::string reply;
  std::string error;  // why nothing came of it
  double seconds = 0;
  Id id = 0;
};

/// One use of the tuner. One that was interrupted has no winner.
struct Run {
  Id setting = 0;
  Id start = 0;
  std::string strategy;
  double budget = 0;
  std::optional<Id> winner;
  std::optional<double> speedup;  // over the recipe
  std::string peer;
  std::optional<double> peer_seconds;
  Id id = 0;
};

}  // namespace tw::store
