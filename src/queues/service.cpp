#include "queues/service.h"

#include <fmt/core.h>

#include <algorithm>

#include "measure/stopwatch.h"
#include "support/algorithm.h"

namespace tw::queues {
namespace {

constexpr size_t kMostLatencies = 1 << 16;

Latency latency_of(std::vector<double> seconds) {
  if (seconds.empty()) return {};
  std::ranges::sort(seconds);
  return {quantile(seconds, 0.5), quantile(seconds, 0.95), quantile(seconds, 0.99), seconds.size()};
}

}  // namespace

std::string to_string(const Layout& layout) {
  if (layout.clients() == 1) return "1 client";
  if (layout.streams == 1) return fmt::format("{} processes", layout.processes);
  if (layout.processes == 1) return fmt::format("{} streams", layout.streams);
  return fmt::format("{} processes x {} streams", layout.processes, layout.streams);
}

void Tally::add(double sent, double answered) {
  const double inside = std::min(answered, start_ + seconds_) - std::max(sent, start_);
  if (inside <= 0) return;
  requests_ += inside / (answered - sent);
  if (seen_++ % stride_ != 0) return;
  latencies_.push_back(answered - sent);
  if (latencies_.size() < kMostLatencies) return;
  for (size_t i = 0; i < kMostLatencies / 2; ++i) latencies_[i] = latencies_[2 * i];
  latencies_.resize(kMostLatencies / 2);
  stride_ *= 2;
}

Service service_of(const std::vector<double>& rates, const std::vector<std::vector<double>>& latencies) {
  Service service;
  std::vector<double> all;
  double squares = 0;
  for (size_t client = 0; client < rates.size(); ++client) {
    service.clients.push_back({rates[client], latency_of(latencies[client])});
    service.requests_per_second += rates[client];
    squares += rates[client] * rates[client];
    append(all, latencies[client]);
  }
  service.latency = latency_of(std::move(all));
  const double total = service.requests_per_second;
  if (squares > 0) service.fairness = total * total / (squares * static_cast<double>(rates.size()));
  return service;
}

}  // namespace tw::queues
