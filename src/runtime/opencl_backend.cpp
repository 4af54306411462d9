// The GpuDriver for OpenCL. A stream is a command queue that runs in order, and an event is a marker in one.
// OpenCL has no graphs, so a recording is a list of launches, which a replay enqueues again.
#include <array>
#include <cctype>
#include <cstring>
#include <utility>

#include "codegen/codegen.h"
#include "runtime/gpu_driver.h"
#include "runtime/opencl_memory.h"
#include "runtime/opencl_program.h"
#include "support/error.h"

namespace tw {
namespace {

using opencl::api;
using opencl::check;
using opencl::Device;
using opencl::Handle;
using opencl::Owned;

thread_local int current_ordinal = 0;

const Device& device_at(int ordinal) {
  const std::vector<Device>& devices = opencl::devices();
  if (ordinal < 0 || ordinal >= std::ssize(devices)) {
    fail("there is no OpenCL device {}: the last is opencl:{}. `tilewright devices` lists them", ordinal,
         devices.size() - 1);
  }
  return devices[ordinal];
}

/// A kernel object holds its arguments, so they are set and enqueued under one lock.
struct SharedKernel {
  Owned handle;
  size_t threads = 0;
  std::mutex mutex;
};

struct KernelLaunch {
  struct Argument {
    uint64_t value = 0;  // in its first bytes
    size_t bytes = 0;
  };

  std::shared_ptr<SharedKernel> kernel;
  size_t blocks = 0;
  std::vector<Argument> arguments;

  void enqueue(Handle queue) const {
    const std::lock_guard lock(kernel->mutex);
    for (unsigned i = 0; i < arguments.size(); ++i)
      check(api().set_argument(kernel->handle.get(), i, arguments[i].bytes, &arguments[i].value),
            "pass an argument");
    const size_t all = blocks * kernel->threads;
    check(api().launch(queue, kernel->handle.get(), 1, nullptr, &all, &kernel->threads, 0, nullptr, nullptr),
          "launch the kernel");
  }
};

using Recording = std::vector<KernelLaunch>;

struct Queue {
  Owned handle;
  Recording* recording = nullptr;
};

Queue make_queue(const Device& device, Handle context) {
  return {{opencl::create("create an OpenCL queue", api().create_queue, context, device.handle,
                          opencl::Flags{opencl::kProfiling}),
           api().release_queue}};
}

DeviceReport report_of(const Device& device, size_t ordinal) {
  const GpuMachine& machine = device.machine;
  DeviceReport report{.target = ordinal == 0 ? "opencl" : fmt::format("opencl:{}", ordinal),
                      .available = true,
                      .description = fmt::format("{} ({})", device.name, device.platform_name)};
  report.details = {
      fmt::format("{}{} compute units, work-groups of {}, {} KiB of local memory, {} MiB of memory",
                  device.is_gpu ? "" : "not a GPU; ", machine.multiprocessors, machine.threads_per_block,
                  machine.shared_bytes_per_block >> 10, device.memory_bytes >> 20)};
  if (!device.extensions.contains("cl_khr_fp64")) report.details.emplace_back("it has no f64");
  if (!device.divides_exactly) report.details.emplace_back("its f32 division and square root are not exact");
  if (!device.has_subnormals) report.details.emplace_back("it takes subnormal f32 numbers for 0");
  return report;
}

class OpenClBackend final : public GpuDriver {
 public:
  [[nodiscard]] const std::optional<std::string>& unavailability() const override {
    return opencl::unavailability();
  }

  [[nodiscard]] GpuMachine fit(const GpuMachine& requested, bool /*is_named*/) const override {
    GpuMachine machine = device_at(ordinal_of(requested)).machine;
    machine.name = requested.name;
    return machine;
  }

  void require_runnable(const GpuMachine& machine) const override { device_at(ordinal_of(machine)); }

  [[nodiscard]] std::string device_name() const override { return device_at(current_ordinal).name; }

  [[nodiscard]] std::vector<DeviceReport> survey() const override {
    if (const std::optional<std::string>& problem = unavailability())
      return {{.target = "opencl", .description = *problem, .remedy = fmt::format("{}.", opencl::kRemedy)}};
    std::vector<DeviceReport> reports;
    for (const Device& device : opencl::devices()) reports.push_back(report_of(device, reports.size()));
    return reports;
  }

  [[nodiscard]] std::optional<int> device_of(const GpuMachine& machine) const override {
    return ordinal_of(machine);
  }

  int enter_device(int ordinal) override {
    device_at(ordinal);
    return std::exchange(current_ordinal, ordinal);
  }

  void leave_device(int before) override { current_ordinal = before; }
  const void* context() override { return opened().context; }

  void* allocate(size_t bytes) override {
    return addresses_.allocate(device_at(current_ordinal), opened().context, bytes);
  }

  void release(void* memory) override { addresses_.release(memory); }
  // OpenCL copies from any memory without the caller's waiting.
  void* allocate_pinned(size_t bytes) override { return ::operator new(bytes); }
  void release_pinned(void* memory) override { ::operator delete(memory); }

  void copy_to_device(void* device_memory, const void* host, size_t bytes, StreamHandle stream) override {
    const auto [buffer, offset] = addresses_.place_of(device_memory);
    check(api().write(running(stream), buffer, 0, offset, bytes, host, 0, nullptr, nullptr),
          "copy to the device");
  }

  // It ends most batches of work, which a device may otherwise leave waiting while the host goes on.
  void copy_to_host(void* host, const void* device_memory, size_t bytes, StreamHandle stream) override {
    const auto [buffer, offset] = addresses_.place_of(device_memory);
    check(api().read(running(stream), buffer, 0, offset, bytes, host, 0, nullptr, nullptr),
          "copy from the device");
    check(api().flush(running(stream)), "start the work on the device");
  }

  void fill(void* device_memory, uint8_t byte, size_t bytes, StreamHandle stream) override {
    const auto [buffer, offset] = addresses_.place_of(device_memory);
    check(api().fill(running(stream), buffer, &byte, 1, offset, bytes, 0, nullptr, nullptr),
          "fill the device's memory");
  }

  StreamHandle create_stream() override {
    return new Queue(make_queue(device_at(current_ordinal), opened().context));
  }
  void destroy_stream(StreamHandle stream) override { delete static_cast<Queue*>(stream); }
  void wait(StreamHandle stream) override {
    check(api().finish(running(stream)), "finish the work on the device");
  }

  void* create_event() override { return new Owned(nullptr, api().release_event); }
  void destroy_event(void* event) override { delete static_cast<Owned*>(event); }

  void record_event(void* event, StreamHandle stream) override {
    Handle marker = nullptr;
    check(api().mark(running(stream), 0, nullptr, &marker), "record an OpenCL event");
    static_cast<Owned*>(event)->reset(marker);
  }

  double seconds_between(void* start, void* end) override {
    const auto nanoseconds = [](void* event) {
      Handle marker = static_cast<Owned*>(event)->get();
      check(api().wait_for_events(1, &marker), "finish the work on the device");
      int64_t time = 0;
      check(api().event_time(marker, opencl::kEndTime, sizeof time, &time, nullptr),
            "read the device's clock");
      return time;
    };
    return 1e-9 * static_cast<double>(nanoseconds(end) - nanoseconds(start));
  }

  void* record_graph(StreamHandle stream, const std::function<void()>& enqueue) override {
    auto recording = std::make_unique<Recording>();
    const auto stop = [](Queue* queue) { queue->recording = nullptr; };
    const std::unique_ptr<Queue, decltype(stop)> queue(&queue_of(stream));
    queue->recording = recording.get();
    enqueue();
    return recording.release();
  }

  void destroy_graph(void* graph) override { delete static_cast<Recording*>(graph); }

  void launch_graph(void* graph, StreamHandle stream) override {
    for (const KernelLaunch& launch : *static_cast<Recording*>(graph)) launch.enqueue(running(stream));
  }

  bool is_recording(StreamHandle stream) override { return queue_of(stream).recording != nullptr; }

  std::vector<LoadedKernel> load(const Module& module, const Target& target, GpuCall& call) override {
    const Owned program = opencl::build_program(device_at(current_ordinal), opened().context, module, target);
    std::vector<LoadedKernel> kernels;
    for (const Kernel& kernel : module.kernels) {
      const std::string symbol = kernel_symbol(module, kernel, Dialect::OpenCl);
      Owned handle(
          opencl::create("load the kernel on the device", api().create_kernel, program.get(), symbol.c_str()),
          api().release_kernel);
      const std::shared_ptr<SharedKernel> shared(
          new SharedKernel{std::move(handle), static_cast<size_t>(kernel.threads)});
      kernels.push_back({[this, launch = KernelLaunch{shared},
                          parameters = parameters_of(module, kernel, call)](int64_t blocks,
                                                                            StreamHandle stream) mutable {
        launch.blocks = blocks;
        read_arguments(parameters, launch);
        Queue& queue = queue_of(stream);
        queue.recording != nullptr ? queue.recording->push_back(launch) : launch.enqueue(queue.handle.get());
      }});
    }
    return kernels;
  }

 private:
  struct Opened {
    Handle context = nullptr;
    Queue default_queue;
  };

  /// A machine that is not called by a number is the first device.
  static int ordinal_of(const GpuMachine& machine) {
    return std::isdigit(machine.name.front()) != 0 ? std::stoi(machine.name) : 0;
  }

  Opened& opened() {
    const std::lock_guard lock(mutex_);
    if (const auto found = opened_.find(current_ordinal); found != opened_.end()) return found->second;
    const Device& device = device_at(current_ordinal);
    const std::array<intptr_t, 3> properties{opencl::kContextPlatform,
                                             reinterpret_cast<intptr_t>(device.platform), 0};
    Handle context = opencl::create("open the " + device.name, api().create_context, properties.data(), 1U,
                                    &device.handle, nullptr, nullptr);
    return opened_.emplace(current_ordinal, Opened{context, make_queue(device, context)}).first->second;
  }

  Queue& queue_of(StreamHandle stream) {
    return stream != nullptr ? *static_cast<Queue*>(stream) : opened().default_queue;
  }

  Handle running(StreamHandle stream) {
    if (is_recording(stream)) fail("an OpenCL stream records only launches");
    return queue_of(stream).handle.get();
  }

  void read_arguments(const std::vector<KernelParameter>& parameters, KernelLaunch& launch) {
    launch.arguments.clear();
    for (const auto& [place, bytes, is_address] : parameters) {
      Handle buffer = is_address ? addresses_.buffer_at(*static_cast<void**>(place)) : nullptr;
      KernelLaunch::Argument& argument =
          launch.arguments.emplace_back(KernelLaunch::Argument{.bytes = bytes});
      std::memcpy(&argument.value, is_address ? static_cast<void*>(&buffer) : place, bytes);
    }
  }

  std::mutex mutex_;
  std::map<int, Opened> opened_;
  opencl::AddressSpace addresses_;
};

}  // namespace

GpuDriver& opencl_backend() {
  // Never destroyed, since the destructors of other statics may still free device memory.
  static auto* const backend = new OpenClBackend;
  return *backend;
}

}  // namespace tw
