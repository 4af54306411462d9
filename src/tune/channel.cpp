#include "tune/channel.h"

#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cmath>
#include <cstring>

namespace tw::tune {
namespace {

using Length = uint32_t;
constexpr Length kLongestMessage = 64 << 20;

}  // namespace

void Channel::send(const Message& message) {
  const std::string bytes = encode(message);
  const auto length = static_cast<Length>(bytes.size());
  outgoing_.append(reinterpret_cast<const char*>(&length), sizeof length).append(bytes);
  flush();
}

void Channel::flush() {
  while (!outgoing_.empty()) {
    const ssize_t sent =
        ::send(socket_.number(), outgoing_.data(), outgoing_.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) outgoing_.clear();  // the other end has gone
    if (sent < 0) return;
    outgoing_.erase(0, sent);
  }
}

bool Channel::fill() {
  std::array<char, 1 << 16> chunk{};
  while (incoming_.size() <= sizeof(Length) + kLongestMessage) {
    const ssize_t count = ::recv(socket_.number(), chunk.data(), chunk.size(), MSG_DONTWAIT);
    if (count <= 0) return count < 0 && (errno == EAGAIN || errno == EINTR);
    incoming_.append(chunk.data(), count);
  }
  return true;
}

std::optional<Message> Channel::receive() {
  if (is_broken_) return std::nullopt;
  flush();
  const bool is_open = fill();
  Length length = 0;
  if (incoming_.size() >= sizeof length) std::memcpy(&length, incoming_.data(), sizeof length);
  if (incoming_.size() < sizeof length + length) {
    is_broken_ = !is_open || length > kLongestMessage;
    return std::nullopt;
  }
  std::optional<Message> message = decode(std::string_view(incoming_).substr(sizeof length, length));
  incoming_.erase(0, sizeof length + length);
  is_broken_ = !message;
  return message;
}

void Channel::wait(const std::vector<const Channel*>& channels, double seconds) {
  std::vector<pollfd> watched;
  for (const Channel* channel : channels) {
    const auto events = static_cast<short>(channel->has_unsent() ? POLLIN | POLLOUT : POLLIN);
    watched.push_back({.fd = channel->socket_.number(), .events = events});
  }
  ::poll(watched.data(), watched.size(), static_cast<int>(std::ceil(1000 * std::max(seconds, 0.0))));
}

}  // namespace tw::tune
