// Numba's streams wait for the default stream, and its arrays may be managed or pinned in place. None of that
// is common to our other back ends, so these call CUDA's driver and not a GpuDriver.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>

#include "cuda/bind.h"
#include "runtime/cuda_driver.h"
#include "runtime/gpu_driver.h"
#include "support/error.h"

namespace tw::python {
namespace {

namespace nb = nanobind;
using Driver = cuda::DriverFunctions;
using Integer = cuda::DeviceAddress;

void* as_pointer(Integer address) {
  return reinterpret_cast<void*>(address);
}

Integer as_number(const void* pointer) {
  return reinterpret_cast<Integer>(pointer);
}

template <typename Function, typename... Arguments>
int attempt(Function Driver::*function, Arguments... arguments) {
  cuda::current_context();
  cuda::require_function(cuda::driver().*function != nullptr, "a function that tilewright.cuda needs");
  return (cuda::driver().*function)(arguments...);
}

template <typename Function, typename... Arguments>
void perform(std::string_view action, Function Driver::*function, Arguments... arguments) {
  cuda::check(attempt(function, arguments...), action);
}

/// For a function whose first parameter receives its result.
template <typename Result, typename Function, typename... Arguments>
Result obtain(std::string_view action, Function Driver::*function, Arguments... arguments) {
  Result result{};
  perform(action, function, &result, arguments...);
  return result;
}

bool is_done(int result) {
  if (result != cuda::kErrorNotReady) cuda::check(result, "finish the work on the GPU");
  return result == 0;
}

template <typename Function>
void define_released(nb::module_& module, const char* name, Function function) {
  module.def(name, function, nb::call_guard<nb::gil_scoped_release>());
}

void bind_devices(nb::module_& module) {
  define_released(module, "unavailability", [] { return cuda::unavailability(); });
  define_released(module, "device_count", [] {
    int count = 0;
    cuda::check(cuda::driver().device_count(&count), "count the GPUs");
    return count;
  });
  define_released(module, "device_name", [](int device) {
    std::array<char, 256> name{};
    cuda::check(cuda::driver().device_name(name.data(), name.size() - 1, device), "read the GPU's name");
    return std::string(name.data());
  });
  define_released(module, "device_attribute", [](int device, int attribute) {
    int value = 0;
    cuda::check(cuda::driver().device_attribute(&value, attribute, device), "read the GPU's limits");
    return value;
  });
  define_released(module, "current_device",
                  [] { return obtain<int>("find the GPU in use", &Driver::context_device); });
  define_released(module, "select_device", [](int device) {
    cuda::check(cuda::driver().set_context(cuda::primary_context(device)), "switch GPUs");
  });
  define_released(module, "synchronize",
                  [] { perform("finish the work on the GPU", &Driver::wait_for_context); });
}

// Those that free something ignore failure: after a fault, or at exit, there is nothing left to free.
void bind_device_memory(nb::module_& module) {
  define_released(module, "memory_info", [] {
    size_t total = 0;
    const auto free = obtain<size_t>("read the size of the GPU's memory", &Driver::memory_info, &total);
    return std::pair(free, total);
  });
  define_released(module, "allocate", [](size_t bytes) { return as_number(cuda_backend().allocate(bytes)); });
  define_released(module, "allocate_managed", [](size_t bytes) {
    return obtain<Integer>("allocate managed memory", &Driver::allocate_managed, bytes,
                           cuda::kAttachGlobally);
  });
  define_released(module, "release", [](Integer address) { cuda_backend().release(as_pointer(address)); });
  define_released(module, "allocate_pinned",
                  [](size_t bytes) { return as_number(cuda_backend().allocate_pinned(bytes)); });
  define_released(module, "release_pinned",
                  [](Integer address) { cuda_backend().release_pinned(as_pointer(address)); });
  define_released(module, "pin", [](Integer address, size_t bytes) {
    perform("pin the array", &Driver::pin, as_pointer(address), bytes, 0);
  });
  define_released(module, "unpin", [](Integer address) { attempt(&Driver::unpin, as_pointer(address)); });
  define_released(module, "copy", [](Integer target, Integer source, size_t bytes, Integer stream) {
    perform("copy the array", &Driver::copy, target, source, bytes, as_pointer(stream));
  });
}

void bind_streams(nb::module_& module) {
  define_released(module, "create_stream",
                  [] { return as_number(obtain<void*>("create a stream", &Driver::create_stream, 0)); });
  define_released(module, "destroy_stream",
                  [](Integer stream) { cuda_backend().destroy_stream(as_pointer(stream)); });
  define_released(module, "wait_for_stream", [](Integer stream) { cuda_backend().wait(as_pointer(stream)); });
  define_released(module, "is_stream_done",
                  [](Integer stream) { return is_done(attempt(&Driver::query_stream, as_pointer(stream))); });
  define_released(module, "create_event", [](bool is_timed) {
    return as_number(
        obtain<void*>("create an event", &Driver::create_event, is_timed ? 0 : cuda::kEventWithoutTiming));
  });
  define_released(module, "destroy_event",
                  [](Integer event) { cuda_backend().destroy_event(as_pointer(event)); });
  define_released(module, "record_event", [](Integer event, Integer stream) {
    cuda_backend().record_event(as_pointer(event), as_pointer(stream));
  });
  define_released(module, "wait_for_event", [](Integer event) {
    perform("finish the work on the GPU", &Driver::wait_for_event, as_pointer(event));
  });
  define_released(module, "is_event_done",
                  [](Integer event) { return is_done(attempt(&Driver::query_event, as_pointer(event))); });
  define_released(module, "order_after_event", [](Integer stream, Integer event) {
    perform("make the stream wait", &Driver::order_after_event, as_pointer(stream), as_pointer(event), 0);
  });
  define_released(module, "seconds_between", [](Integer start, Integer end) {
    return cuda_backend().seconds_between(as_pointer(start), as_pointer(end));
  });
}

}  // namespace

void bind_cuda_driver(nb::module_& module) {
  bind_devices(module);
  bind_device_memory(module);
  bind_streams(module);
}

}  // namespace tw::python
