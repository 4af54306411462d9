#include "runtime/gpu.h"

#include "runtime/cuda_driver.h"
#include "support/error.h"

namespace tw {
namespace {

using cuda::check;
using cuda::driver;

/// The driver, with a context current in this thread.
const cuda::DriverFunctions& device() {
  cuda::current_context();
  return driver();
}

cuda::DeviceAddress address_of(const void* pointer) {
  return reinterpret_cast<uintptr_t>(pointer);
}

// Errors are dropped here and in the other deleters: after a fault, or at exit, there is nothing left to
// free.
void release_memory(void* memory) {
  const cuda::RelaxedCapture relaxed;
  driver().release(address_of(memory));
}

void* allocate(size_t bytes) {
  cuda::DeviceAddress address = 0;
  const int result = device().allocate(&address, std::max<size_t>(bytes, 1));
  if (result == cuda::kErrorOutOfMemory) fail("the GPU has no room for {} more bytes", bytes);
  check(result, "allocate GPU memory");
  return reinterpret_cast<void*>(address);  // NOLINT(performance-no-int-to-ptr)
}

cuda::Handle create(int (*create_function)(cuda::Handle*, unsigned), unsigned flags,
                    std::string_view action) {
  cuda::Handle handle = nullptr;
  check(create_function(&handle, flags), action);
  return handle;
}

cuda::Handle capture(StreamHandle stream, const std::function<void()>& enqueue) {
  const auto destroy = [](void* graph) { driver().destroy_graph(graph); };
  check(device().begin_capture(stream, cuda::kCaptureThreadLocal), "start recording a CUDA graph");
  cuda::Handle recorded = nullptr;
  try {
    enqueue();
  } catch (...) {
    // Otherwise the stream would stay in capture for good.
    if (driver().end_capture(stream, &recorded) == 0 && recorded != nullptr) destroy(recorded);
    throw;
  }
  check(driver().end_capture(stream, &recorded), "record a CUDA graph");
  const DriverHandle graph(recorded, destroy);
  cuda::Handle instance = nullptr;
  check(driver().instantiate_graph(&instance, graph.get(), 0), "prepare a CUDA graph");
  return instance;
}

}  // namespace

DeviceBuffer::DeviceBuffer(size_t bytes) : memory_(allocate(bytes), release_memory), bytes_(bytes) {}

void copy_to_device(void* device_memory, const void* host, size_t bytes, StreamHandle stream) {
  if (bytes > 0)
    check(device().copy_to_device(address_of(device_memory), host, bytes, stream), "copy to the GPU");
  synchronize(stream);
}

void copy_to_host(void* host, const void* device_memory, size_t bytes, StreamHandle stream) {
  if (bytes > 0)
    check(device().copy_to_host(host, address_of(device_memory), bytes, stream), "copy from the GPU");
  synchronize(stream);
}

void fill_device(void* device_memory, uint8_t byte, size_t bytes, StreamHandle stream) {
  if (bytes > 0) check(device().fill(address_of(device_memory), byte, bytes, stream), "fill GPU memory");
  synchronize(stream);
}

void synchronize(StreamHandle stream) {
  check(device().wait_for_stream(stream), "finish the work on the GPU");
}

void use_device() {
  cuda::current_context();
}

DeviceScope::DeviceScope(int ordinal) {
  check(driver().push_context(cuda::primary_context(ordinal)), "switch GPUs");
}

DeviceScope::~DeviceScope() {
  cuda::Handle context = nullptr;
  driver().pop_context(&context);
}

Stream::Stream()
    : stream_(create(device().create_stream, cuda::kStreamNonBlocking, "create a CUDA stream"),
              [](void* stream) { driver().destroy_stream(stream); }) {}

Event::Event()
    : event_(create(device().create_event, 0, "create a CUDA event"),
             [](void* event) { driver().destroy_event(event); }) {}

void Event::record(StreamHandle stream) {
  check(device().record_event(event_.get(), stream), "record a CUDA event");
}

double Event::seconds_since(const Event& start) const {
  check(device().wait_for_event(event_.get()), "finish the work on the GPU");
  float milliseconds = 0;
  check(driver().elapsed_milliseconds(&milliseconds, start.event_.get(), event_.get()),
        "read the GPU's clock");
  return milliseconds * 1e-3;
}

Graph::Graph(StreamHandle stream, const std::function<void()>& enqueue)
    : graph_(capture(stream, enqueue), [](void* graph) { driver().destroy_graph_instance(graph); }) {}

void Graph::launch(StreamHandle stream) const {
  check(device().launch_graph(graph_.get(), stream), "launch a CUDA graph");
}

}  // namespace tw
