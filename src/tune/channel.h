// Messages over a stream socket, each after its length.
#pragma once

#include "support/descriptor.h"
#include "tune/messages.h"

namespace tw::tune {

class Channel {
 public:
  /// Where a worker finds its end.
  static constexpr int kWorkerDescriptor = 3;

  explicit Channel(int descriptor) : socket_(descriptor) {}

  /// Never waits: what the socket does not take yet goes out during later calls.
  void send(const Message& message);
  void flush();
  /// Never waits. Nothing if no whole message has come.
  std::optional<Message> receive();
  /// The other end has gone, or sent what is no message, and all that came before has been received.
  [[nodiscard]] bool is_broken() const { return is_broken_; }
  [[nodiscard]] bool has_unsent() const { return !outgoing_.empty(); }

  /// Returns when one of the channels can move bytes, a signal arrives, or the time is up.
  static void wait(const std::vector<const Channel*>& channels, double seconds);

 private:
  /// False at the end of the stream.
  bool fill();

  Descriptor socket_;
  std::string incoming_;
  std::string outgoing_;
  bool is_broken_ = false;
};

}  // namespace tw::tune
