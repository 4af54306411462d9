// The loop of events.
#include <algorithm>
#include <cmath>
#include <random>

#include "queues/simulate/residency.h"

namespace tw::queues::simulate {
namespace {

/// The host's time varies by up to this share of itself. A kernel's does not.
constexpr double kJitter = 0.05;
constexpr double kWarmUpShare = 0.1;

/// The standard's distributions differ between libraries, and its generators do not.
class Dice {
 public:
  explicit Dice(uint64_t seed) : generator_(seed) {}

  double uniform() { return std::ldexp(static_cast<double>(generator_() >> 11), -53); }
  double around(double value) { return value * (1 + kJitter * (2 * uniform() - 1)); }
  double until_next(double rate) { return rate > 0 ? -std::log1p(-uniform()) / rate : kNever; }

 private:
  std::mt19937_64 generator_;
};

struct Client {
  int process = 0;
  int ring = 0;
  Tally tally;
  double sent = 0;
  double launch = kNever;  // when the host hands its kernel over
  double work_left = 0;    // in seconds at full speed
};

class Engine {
 public:
  Engine(const Scenario& scenario, const Rules& rules)
      : scenario_(scenario),
        rules_(rules),
        start_(kWarmUpShare * scenario.seconds),
        end_(start_ + scenario.seconds),
        dice_(scenario.seed),
        change_dice_(~scenario.seed),
        residency_(residency_for(scenario, rules.residency)),
        processes_(scenario.layout.processes, Process{std::vector<Ring>(usable_rings())}),
        paused_until_(processes_.size()),
        blocked_until_(processes_.size()) {
    for (int client = 0; client < scenario.layout.clients(); ++client) {
      const double first = dice_.uniform() * std::min(start_, scenario.workload.kernel_seconds);
      clients_.push_back({client / scenario.layout.streams, client % scenario.layout.streams % usable_rings(),
                          Tally(start_, scenario.seconds), first, first});
    }
    plan_change();
  }

  /// Goes on past the window until the requests in it are answered, unless some client starves.
  Outcome run() && {
    const auto is_done = [&](const Client& client) { return client.sent >= end_; };
    while (now_ < 2 * end_ && !(now_ >= end_ && std::ranges::all_of(clients_, is_done))) step();
    std::vector<double> rates;
    std::vector<std::vector<double>> latencies;
    for (const Client& client : clients_) {
      rates.push_back(client.tally.requests_per_second());
      latencies.push_back(client.tally.latencies());
    }
    return {service_of(rates, latencies), busy_ / scenario_.seconds, busy_ > 0 ? executed_ / busy_ : 0};
  }

 private:
  /// Firmware that loads whole processes cannot give one more rings than there are slots.
  [[nodiscard]] int usable_rings() const {
    const bool is_capped = rules_.residency == Rules::Residency::OnDemand;
    return is_capped ? std::min(scenario_.rings(), scenario_.gpu.slots) : scenario_.rings();
  }

  /// Nothing changes between two events, so the kernels that execute do so at one speed.
  void step() {
    double next = std::min({residency_->update(now_, processes_), next_change_, 2 * end_});
    executing_.clear();
    for (size_t process = 0; process < processes_.size(); ++process) {
      for (const Ring& ring : processes_[process].rings) {
        if (ring.clients.empty()) continue;
        const double from = std::max(ring.resident_from, paused_until_[process]);
        if (from <= now_) {
          executing_.push_back(ring.clients.front());
        } else {
          next = std::min(next, from);
        }
      }
    }
    for (const Client& client : clients_) next = std::min(next, launch_time(client));
    const double slowdown =
        std::max(1.0, scenario_.workload.device_share * static_cast<double>(executing_.size()));
    const auto finish_time = [&, since = now_](int client) {
      return since + clients_[client].work_left * slowdown;
    };
    for (const int client : executing_) next = std::min(next, finish_time(client));

    const double counted = std::max(0.0, std::min(next, end_) - std::max(now_, start_));
    busy_ += executing_.empty() ? 0 : counted;
    executed_ += counted * static_cast<double>(executing_.size());
    const double elapsed = next - now_;
    now_ = next;
    for (const int client : executing_) {
      if (finish_time(client) <= now_) {
        answer(clients_[client]);
      } else {
        clients_[client].work_left = std::max(0.0, clients_[client].work_left - elapsed / slowdown);
      }
    }
    for (int client = 0; client < std::ssize(clients_); ++client) {
      if (launch_time(clients_[client]) <= now_) launch(client);
    }
    if (next_change_ <= now_) change_queues();
  }

  [[nodiscard]] double launch_time(const Client& client) const {
    return std::max(client.launch, blocked_until_[client.process]);
  }

  void launch(int number) {
    Client& client = clients_[number];
    client.launch = kNever;
    client.work_left = scenario_.workload.kernel_seconds;
    processes_[client.process].rings[client.ring].clients.push_back(number);
  }

  void answer(Client& client) {
    processes_[client.process].rings[client.ring].clients.pop_front();
    if (!scenario_.is_in_lockstep) return send_next(client);
    if (++at_barrier_ < clients_.size()) return;
    at_barrier_ = 0;
    for (Client& each : clients_) send_next(each);
  }

  void send_next(Client& client) {
    client.tally.add(client.sent, now_);
    client.sent = now_;
    client.launch = now_ + dice_.around(scenario_.workload.host_seconds);
  }

  void plan_change() {
    next_change_ = now_ + change_dice_.until_next(scenario_.queue_changes * scenario_.layout.processes);
  }

  void change_queues() {
    const auto process = static_cast<size_t>(change_dice_.uniform() * scenario_.layout.processes);
    const double rebuild = scenario_.constants.rebuild;
    plan_change();
    // Rebuilds of one list wait for one another. One that has not begun takes later changes along.
    const double free = std::max({now_, paused_until_[process], blocked_until_[process]});
    const double done = rules_.is_asynchronous && free > now_ + rebuild ? free : free + rebuild;
    if (!rules_.is_asynchronous) blocked_until_[process] = done;
    if (rules_.pause == Rules::Pause::ThatProcess) paused_until_[process] = done;
    if (rules_.pause != Rules::Pause::Everybody) return;
    std::ranges::fill(paused_until_, done);
    residency_->restart(done);
  }

  const Scenario& scenario_;
  Rules rules_;
  double start_;
  double end_;
  Dice dice_;
  Dice change_dice_;  // apart, so that every policy meets the same changes
  std::unique_ptr<Residency> residency_;
  std::vector<Process> processes_;
  std::vector<double> paused_until_;   // each process's queues
  std::vector<double> blocked_until_;  // each process's host
  std::vector<Client> clients_;
  std::vector<int> executing_;
  double now_ = 0;
  double next_change_ = kNever;
  size_t at_barrier_ = 0;
  double busy_ = 0;
  double executed_ = 0;
};

}  // namespace

double usual_seconds(const Scenario& scenario) {
  const Constants& constants = scenario.constants;
  const Workload& workload = scenario.workload;
  const double turn = scenario.gpu.vendor == Vendor::Amd ? constants.quantum : constants.time_slice;
  const double round = workload.host_seconds + workload.kernel_seconds * scenario.layout.clients();
  return std::max(100 * turn, 50 * round);
}

double effort_of(const Scenario& scenario) {
  const auto [kernel_seconds, host_seconds, device_share] = scenario.workload;
  const Constants& constants = scenario.constants;
  const double clients = scenario.layout.clients();
  const double requests =
      std::min(clients / (kernel_seconds + host_seconds), 1 / (kernel_seconds * device_share));
  const double turns = 1 / std::min(constants.quantum, constants.time_slice);
  return 2 * (requests + turns + scenario.queue_changes * scenario.layout.processes) * scenario.seconds *
         (clients + 20);
}

Outcome run(const Scenario& scenario, const Rules& rules) {
  return Engine(scenario, rules).run();
}

}  // namespace tw::queues::simulate
