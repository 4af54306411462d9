// One client of the device: a stream with its own code and data, and the loop that sends its requests.
#pragma once

#include "queues/bench/messages.h"

namespace tw::queues::bench {

/// A kernel as all of a worker's clients share it.
struct KernelCode {
  Module plain;
  Module beating;
  /// Of the user's kernel.
  const Program* program = nullptr;
  const Binding* binding = nullptr;
};

/// Its functions may be called from any one thread at a time.
class Client {
 public:
  /// Loads each of its kernels, and runs it once. Throws Unsupported if the placement cannot be had.
  Client(Target target, const ClientSetup& setup, const std::map<KernelKind, KernelCode>& kernels);
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client();

  /// Of its partition, or 0.
  [[nodiscard]] int units() const { return stream_.units; }

  /// Seconds for each of some launches in a row.
  double time_launches(const Work& work, int launches);
  ClockReading read_clock(int tries);
  /// On a CPU it gives the calling thread the client's placement for good, so that thread is a new one.
  ClientResult run(const Work& work, const Pass& pass);

 private:
  class Memory;
  struct Loaded;

  void load(KernelKind kind, const KernelCode& code);
  void wait() const;
  [[nodiscard]] std::shared_ptr<void> enter_context() const;

  Target target_;
  Placement placement_;
  std::optional<SeparateContext> context_;
  PlacedStream stream_;
  std::unique_ptr<Memory> beats_;
  std::map<KernelKind, std::unique_ptr<Loaded>> kernels_;
};

}  // namespace tw::queues::bench
