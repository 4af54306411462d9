// The part of a GpuDriver in which HIP copies CUDA, call for call.
//
// `Api` gives the library's `functions()` under the names of cuda_api.h, its `check`, its `kName`, and the
// type that it has for an `Address`.
#pragma once

#include "codegen/codegen.h"
#include "runtime/cuda_api.h"
#include "runtime/gpu_driver.h"
#include "support/error.h"

namespace tw {

template <typename Api>
class CudaLikeDriver : public GpuDriver {
 public:
  void* allocate(size_t bytes) final {
    typename Api::Address address{};
    const int result = opened().allocate(&address, bytes);
    if (result == cuda::kErrorOutOfMemory) fail("the GPU has no room for {} more bytes", bytes);
    Api::check(result, "allocate GPU memory");
    return reinterpret_cast<void*>(address);
  }

  void release(void* memory) final {
    aside_from_recording([&] { Api::functions().release(address_of(memory)); });
  }

  void* allocate_pinned(size_t bytes) final {
    void* memory = nullptr;
    Api::check(opened().allocate_pinned(&memory, bytes, 0),
               fmt::format("pin {} bytes of host memory", bytes));
    return memory;
  }

  void release_pinned(void* memory) final { Api::functions().release_pinned(memory); }

  void copy_to_device(void* device_memory, const void* host, size_t bytes, StreamHandle stream) final {
    Api::check(opened().copy_to_device(address_of(device_memory), host, bytes, stream), "copy to the GPU");
  }

  void copy_to_host(void* host, const void* device_memory, size_t bytes, StreamHandle stream) final {
    Api::check(opened().copy_to_host(host, address_of(device_memory), bytes, stream), "copy from the GPU");
  }

  void fill(void* device_memory, uint8_t byte, size_t bytes, StreamHandle stream) final {
    Api::check(opened().fill(address_of(device_memory), byte, bytes, stream), "fill GPU memory");
  }

  StreamHandle create_stream() final {
    StreamHandle stream = nullptr;
    check(opened().create_stream(&stream, cuda::kStreamNonBlocking), "create a", "stream");
    return stream;
  }

  void destroy_stream(StreamHandle stream) final { Api::functions().destroy_stream(stream); }

  void wait(StreamHandle stream) final {
    Api::check(opened().wait_for_stream(stream), "finish the work on the GPU");
  }

  void* create_event() final {
    void* event = nullptr;
    check(opened().create_event(&event, 0), "create a", "event");
    return event;
  }

  void destroy_event(void* event) final { Api::functions().destroy_event(event); }

  void record_event(void* event, StreamHandle stream) final {
    check(opened().record_event(event, stream), "record a", "event");
  }

  double seconds_between(void* start, void* end) final {
    Api::check(opened().wait_for_event(end), "finish the work on the GPU");
    float milliseconds = 0;
    Api::check(Api::functions().elapsed_milliseconds(&milliseconds, start, end), "read the GPU's clock");
    return milliseconds * 1e-3;
  }

  void* record_graph(StreamHandle stream, const std::function<void()>& enqueue) final {
    const auto& functions = opened();
    check(functions.begin_capture(stream, cuda::kCaptureThreadLocal), "start recording a", "graph");
    void* recorded = nullptr;
    try {
      enqueue();
    } catch (...) {
      // Otherwise the stream would stay in capture for good.
      if (functions.end_capture(stream, &recorded) == 0 && recorded != nullptr)
        functions.destroy_graph(recorded);
      throw;
    }
    check(functions.end_capture(stream, &recorded), "record a", "graph");
    void* instance = nullptr;
    const int result = functions.instantiate_graph(&instance, recorded, 0);
    functions.destroy_graph(recorded);
    check(result, "prepare a", "graph");
    return instance;
  }

  void destroy_graph(void* graph) final { Api::functions().destroy_graph_instance(graph); }

  void launch_graph(void* graph, StreamHandle stream) final {
    check(opened().launch_graph(graph, stream), "launch a", "graph");
  }

  bool is_recording(StreamHandle stream) final {
    int status = cuda::kNotCapturing;
    check(Api::functions().capture_status(stream, &status), "use the", "stream");
    return status != cuda::kNotCapturing;
  }

  void aside_from_recording(const std::function<void()>& action) final {
    int mode = cuda::kCaptureRelaxed;
    const auto exchange = Api::functions().exchange_capture_mode;
    exchange(&mode);
    const std::unique_ptr<int, int (*)(int*)> restores(&mode, exchange);
    action();
  }

 protected:
  static void launch(void* function, int64_t blocks, const Kernel& kernel, int64_t dynamic_shared_bytes,
                     StreamHandle stream, std::vector<void*>& places) {
    Api::check(Api::functions().launch(function, blocks, 1, 1, kernel.threads, 1, 1, dynamic_shared_bytes,
                                       stream, places.data(), nullptr),
               "launch the kernel");
  }

  /// The handle of each kernel. The code is never unloaded.
  static std::vector<void*> load_image(const std::string& image, const Module& module, Dialect dialect) {
    void* loaded = nullptr;
    Api::check(Api::functions().load_module(&loaded, image.c_str()), "load the kernel on the GPU");
    std::vector<void*> kernels;
    for (const Kernel& kernel : module.kernels) {
      const std::string symbol = kernel_symbol(module, kernel, dialect);
      Api::check(Api::functions().get_function(&kernels.emplace_back(), loaded, symbol.c_str()),
                 "load the kernel on the GPU");
    }
    return kernels;
  }

 private:
  const auto& opened() {
    context();
    return Api::functions();
  }

  static auto address_of(const void* pointer) {
    return reinterpret_cast<typename Api::Address>(const_cast<void*>(pointer));
  }

  static void check(int result, std::string_view verb, std::string_view object) {
    if (result != 0) Api::check(result, fmt::format("{} {} {}", verb, Api::kName, object));
  }
};

}  // namespace tw
