#include "runtime/gpu.h"

#include "runtime/gpu_driver.h"

namespace tw {
namespace {

thread_local GpuDriver* chosen_driver = nullptr;

DriverHandle owned(void* handle, void (GpuDriver::*release)(void*)) {
  return {handle, {&current_driver(), release}};
}

GpuDriver& driver_of(const DriverHandle& handle) {
  return *handle.get_deleter().driver;
}

}  // namespace

GpuDriver* gpu_driver_of(Backend backend) {
  switch (backend) {
    case Backend::Cuda: return &cuda_backend();
    case Backend::Hip: return &hip_backend();
    case Backend::OpenCl: return &opencl_backend();
    default: return nullptr;
  }
}

void DriverRelease::operator()(void* handle) const {
  (driver->*release)(handle);
}

bool runs_on_device(const Target& target) {
  return gpu_driver_of(target.backend) != nullptr;
}

DeviceScope::DeviceScope(const Target& target) : driver_before_(chosen_driver) {
  GpuDriver* const driver = gpu_driver_of(target.backend);
  if (driver == nullptr) return;
  if (const std::optional<int> ordinal = driver->device_of(target.gpu))
    device_before_ = driver->enter_device(*ordinal);
  chosen_driver = driver;
}

DeviceScope::DeviceScope(int ordinal)
    : driver_before_(chosen_driver), device_before_(current_driver().enter_device(ordinal)) {}

DeviceScope::~DeviceScope() {
  if (device_before_) current_driver().leave_device(*device_before_);
  chosen_driver = driver_before_;
}

GpuDriver& current_driver() {
  return chosen_driver != nullptr ? *chosen_driver : cuda_backend();
}

void use_device() {
  current_driver().context();
}

DeviceBuffer::DeviceBuffer(size_t bytes)
    : memory_(owned(current_driver().allocate(std::max<size_t>(bytes, 1)), &GpuDriver::release)),
      bytes_(bytes) {}

void copy_to_device(void* device_memory, const void* host, size_t bytes, StreamHandle stream) {
  if (bytes > 0) current_driver().copy_to_device(device_memory, host, bytes, stream);
  synchronize(stream);
}

void copy_to_host(void* host, const void* device_memory, size_t bytes, StreamHandle stream) {
  if (bytes > 0) current_driver().copy_to_host(host, device_memory, bytes, stream);
  synchronize(stream);
}

void fill_device(void* device_memory, uint8_t byte, size_t bytes, StreamHandle stream) {
  if (bytes > 0) current_driver().fill(device_memory, byte, bytes, stream);
  synchronize(stream);
}

void synchronize(StreamHandle stream) {
  current_driver().wait(stream);
}

Stream::Stream() : stream_(owned(current_driver().create_stream(), &GpuDriver::destroy_stream)) {}

Event::Event() : event_(owned(current_driver().create_event(), &GpuDriver::destroy_event)) {}

void Event::record(StreamHandle stream) {
  driver_of(event_).record_event(event_.get(), stream);
}

double Event::seconds_since(const Event& start) const {
  return driver_of(event_).seconds_between(start.event_.get(), event_.get());
}

Graph::Graph(StreamHandle stream, const std::function<void()>& enqueue)
    : graph_(owned(current_driver().record_graph(stream, enqueue), &GpuDriver::destroy_graph)) {}

void Graph::launch(StreamHandle stream) const {
  driver_of(graph_).launch_graph(graph_.get(), stream);
}

}  // namespace tw
