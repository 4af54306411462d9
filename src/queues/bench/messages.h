// What the benchmark asks of a worker, and what that answers. A worker is one process with some clients.
//
//   Setup -> Device      Calibration -> Workload      ClockQuestion -> ClockReading      Pass -> PassResult
//
// Any question may get a Failure. Times are seconds by `tune::now`, which all processes share.
#pragma once

#include "queues/bench/heartbeat.h"
#include "runtime/sharing.h"
#include "tune/problem.h"

namespace tw::queues::bench {

enum class KernelKind : uint8_t { Small, Large, Users };

/// What one request runs.
struct Work {
  KernelKind kernel = KernelKind::Small;
  int64_t steps = 1;  // of the benchmark's own kernels
};

struct UsersKernel {
  tune::Problem problem;
  std::string schedule;  // as a .sched file
};

struct ClientSetup {
  Placement placement;
  std::vector<KernelKind> kernels;  // that it will be asked to run
  bool has_own_context = false;
};

struct Setup {
  std::string target;  // as --target spells it
  int threads = 1;
  std::optional<UsersKernel> users_kernel;
  std::vector<ClientSetup> clients;
  /// For this worker alone, before it loads the driver.
  std::map<std::string, std::string> environment;
};

struct Device {
  std::optional<bool> has_mps;
  std::vector<int> client_units;  // of each client's partition, or 0
};

/// Asks the first client for work that takes about so long. The user's kernel is only timed.
struct Calibration {
  KernelKind kernel = KernelKind::Small;
  double seconds = 0;
};

struct Workload {
  Work work;
  double kernel_seconds = 0;  // when launched back to back, which hides the host
  double device_share = 1;
};

struct ClockQuestion {
  int tries = 9;
};

struct ClockReading {
  double host_time = 0;
  int64_t ticks = 0;
};

/// A heartbeat's cell is (clock - origin) >> shift.
struct BeatScale {
  int64_t origin = 0;
  int64_t shift = 0;
};

/// The clients start at once, which warms them up, and go on to the end of the window.
struct Pass {
  std::vector<Work> work;  // of each client
  double start = 0;
  double seconds = 0;
  std::optional<BeatScale> beats;  // asks for kernels with a heartbeat
};

struct Request {
  double sent = 0;
  double answered = 0;
};

struct ClientResult {
  double requests_per_second = 0;
  std::vector<double> latencies;
  // These two come only with a heartbeat.
  std::vector<Request> first_requests;
  std::vector<Run> runs;
};

struct PassResult {
  std::vector<ClientResult> clients;
};

struct Failure {
  std::string reason;
  bool is_unsupported = false;
};

/// Gets no answer. Workers that are all told so end together, rather than one by one.
struct Dismissal {
  int status = 0;
};

using Message = std::variant<Setup, Device, Calibration, Workload, ClockQuestion, ClockReading, Pass,
                             PassResult, Failure, Dismissal>;

/// With its length in front.
std::string encode(const Message& message);
/// Removes the first message from `bytes`. Nothing if it has not all come.
std::optional<Message> take_message(std::string& bytes);

}  // namespace tw::queues::bench
