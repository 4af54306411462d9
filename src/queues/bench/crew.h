// The worker processes of one arrangement. They end with it, and with this process however that ends.
#pragma once

#include <deque>

#include "queues/bench/messages.h"
#include "support/child_process.h"

namespace tw::queues::bench {

/// Every function throws an Error, or Unsupported, if a worker fails, dies or does not answer.
class Crew {
 public:
  /// Starts `command` for each setup, and returns when all the clients are ready.
  Crew(const std::vector<std::string>& command, const std::vector<Setup>& setups);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  /// With the clients of all workers.
  [[nodiscard]] const Device& device() const { return device_; }

  Workload calibrate(const Calibration& calibration);
  ClockReading read_clock();
  /// `pass` has the work of all workers' clients, and so has the result.
  std::vector<ClientResult> run(const Pass& pass);

 private:
  struct Member {
    Member(const std::vector<std::string>& command, size_t client_count)
        : process(command), clients(client_count) {}

    ChildProcess process;
    size_t clients;
    std::string received;
  };

  static void tell(Member& member, std::string_view bytes);
  static Message hear(Member& member, double patience);

  std::deque<Member> members_;
  Device device_;
  std::string dismissal_ = encode(Dismissal{});  // made early, since the destructor must not throw
};

}  // namespace tw::queues::bench
