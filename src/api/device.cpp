#include <chrono>

#include "api/bridge.h"
#include "runtime/devices.h"
#include "runtime/gpu.h"

namespace tilewright {
namespace {

std::shared_ptr<void> new_stream(const tw::Target& target) {
  if (!tw::runs_on_device(target)) return nullptr;
  tw::require_runnable(target);
  const tw::DeviceScope scope(target);
  const auto stream = std::make_shared<tw::Stream>();
  return {stream, stream->handle()};
}

}  // namespace

Device::Device()
    : state_(detail::guarded([] { return std::make_shared<State>(State{tw::resolve_target()}); })) {}

Device::Device(const std::string& target, std::optional<int> threads)
    : state_(detail::guarded(
          [&] { return std::make_shared<State>(State{tw::resolve_target(target, threads)}); })) {}

std::string Device::target() const {
  return to_string(state_->target);
}

Memory Device::memory() const {
  switch (state_->target.backend) {
    case tw::Backend::Cuda: return Memory::Cuda;
    case tw::Backend::Hip: return Memory::Hip;
    case tw::Backend::OpenCl: return Memory::OpenCl;
    default: return Memory::Host;
  }
}

bool Device::is_available() const {
  try {
    tw::require_runnable(state_->target);
    return true;
  } catch (const tw::Error&) {
    return false;
  }
}

Stream::Stream(const Device& device)
    : Stream(device, detail::guarded([&] { return new_stream(detail::target_of(device)); })) {}

Stream::Stream(Device device, std::shared_ptr<void> handle)
    : device_(std::move(device)), handle_(std::move(handle)) {}

Stream Stream::borrow(const Device& device, void* handle) {
  return {device, std::shared_ptr<void>(std::shared_ptr<void>(), handle)};
}

void Stream::wait() const {
  if (device_.memory() == Memory::Host) return;
  detail::guarded([&] {
    const tw::DeviceScope scope(detail::target_of(device_));
    tw::synchronize(handle());
  });
}

tw::StreamHandle detail::handle_for(const Device& device, const Stream* stream) {
  if (stream == nullptr) return nullptr;
  if (const Device& own = Access::device(*stream); own.memory() != device.memory())
    tw::fail("the stream belongs to {}, but the work is for {}", own.target(), device.target());
  return stream->handle();
}

struct Event::State {
  Device device;
  std::optional<tw::Event> on_device;
  std::chrono::steady_clock::time_point on_host = std::chrono::steady_clock::now();
};

Event::Event(const Stream& stream) {
  const auto state = std::make_shared<State>(State{detail::Access::device(stream)});
  state_ = state;
  if (state->device.memory() == Memory::Host) return;
  detail::guarded([&] {
    const tw::DeviceScope scope(detail::target_of(state->device));
    state->on_device.emplace().record(stream.handle());
  });
}

double Event::seconds_since(const Event& start) const {
  return detail::guarded([&] {
    const State& first = *start.state_;
    if (first.device.memory() != state_->device.memory())
      tw::fail("one event belongs to {}, and the other to {}", first.device.target(),
               state_->device.target());
    if (!state_->on_device) return std::chrono::duration<double>(state_->on_host - first.on_host).count();
    const tw::DeviceScope scope(detail::target_of(state_->device));
    return state_->on_device->seconds_since(*first.on_device);
  });
}

}  // namespace tilewright
