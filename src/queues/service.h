// How well a set of clients is served. The benchmark and the simulator report the same figures.
#pragma once

#include <string>
#include <vector>

namespace tw::queues {

/// Each stream of each process is one client. It sends a request, waits for the answer, and sends the next.
struct Layout {
  int processes = 1;
  int streams = 1;  // of each

  [[nodiscard]] int clients() const { return processes * streams; }
  bool operator==(const Layout&) const = default;
};

/// "1 client", "4 processes", "4 streams", "2 processes x 4 streams".
std::string to_string(const Layout& layout);

/// One client's requests during a window of time.
class Tally {
 public:
  Tally(double start, double seconds) : start_(start), seconds_(seconds) {}

  /// A request that lies partly in the window counts in part, so that a few long ones give a true rate.
  void add(double sent, double answered);

  [[nodiscard]] double requests_per_second() const { return requests_ / seconds_; }
  /// Of the requests that met the window; of very many, an even sample.
  [[nodiscard]] const std::vector<double>& latencies() const { return latencies_; }

 private:
  double start_;
  double seconds_;
  double requests_ = 0;
  std::vector<double> latencies_;
  size_t seen_ = 0;
  size_t stride_ = 1;
};

/// In seconds.
struct Latency {
  double p50 = 0;
  double p95 = 0;
  double p99 = 0;
  size_t samples = 0;
};

struct ClientService {
  double requests_per_second = 0;
  Latency latency;
};

struct Service {
  double requests_per_second = 0;
  Latency latency;
  /// Jain's index of the clients' rates: 1 if they are equal, and 1/n if one of n gets everything.
  double fairness = 1;
  std::vector<ClientService> clients;
};

/// Takes each client's rate and latencies.
Service service_of(const std::vector<double>& rates, const std::vector<std::vector<double>>& latencies);

}  // namespace tw::queues
