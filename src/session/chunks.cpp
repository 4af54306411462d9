#include "session/chunks.h"

#include <deque>
#include <future>
#include <numeric>

#include "runtime/pinned.h"

namespace tw {
namespace {

class HostLane {
 public:
  static constexpr int64_t kCount = 1;

  HostLane(const Signature& signature, Binding binding)
      : binding_(std::move(binding)), arrays_(allocate_missing_arrays(signature, binding_)) {}

  [[nodiscard]] const std::vector<void*>& host_arrays() const { return binding_.arguments.arrays; }
  void start(Executable& executable) const { executable.run(binding_.arguments, nullptr); }
  void finish() const {}

 private:
  Binding binding_;
  std::map<std::string, HostArray> arrays_;
};

class GpuLane {
 public:
  static constexpr int64_t kCount = 2;

  GpuLane(const Signature& signature, const Binding& binding) : arguments_(binding.arguments) {
    for (size_t i = 0; i < signature.arrays.size(); ++i) {
      arrays_.push_back(
          {DeviceBuffer(binding.bytes[i]), PinnedBuffer(binding.bytes[i]), signature.arrays[i].written});
      arguments_.arrays[i] = arrays_.back().on_device.data();
      host_arrays_.push_back(arrays_.back().on_host.data());
    }
  }

  [[nodiscard]] const std::vector<void*>& host_arrays() const { return host_arrays_; }

  void start(Executable& executable) {
    for (const Array& array : arrays_) {
      if (!array.is_output) array.on_host.start_copy_to(array.on_device, stream_.handle());
    }
    executable.run(arguments_, stream_.handle());
    for (Array& array : arrays_) {
      if (array.is_output) array.on_host.start_copy_from(array.on_device, stream_.handle());
    }
  }

  void finish() const { synchronize(stream_.handle()); }

 private:
  struct Array {
    DeviceBuffer on_device;
    PinnedBuffer on_host;
    bool is_output;
  };

  Stream stream_;
  Arguments arguments_;
  std::vector<Array> arrays_;
  std::vector<void*> host_arrays_;
};

template <typename Lane>
void take_turns(Executable& executable, const Signature& signature, const Binding& binding,
                const Chunks& chunks) {
  const int64_t count = std::min(Lane::kCount, chunks.count);
  require_host_memory(
      static_cast<double>(count) * std::accumulate(binding.bytes.begin(), binding.bytes.end(), 0.0),
      "the arrays that are worked on at once");
  std::deque<Lane> lanes;
  while (std::ssize(lanes) < count) lanes.emplace_back(signature, binding);
  for (int64_t chunk = 0; chunk < chunks.count + count; ++chunk) {
    Lane& lane = lanes[chunk % count];
    std::future<void> saving;
    if (chunk >= count) {
      lane.finish();
      saving = std::async(std::launch::async, [&] { chunks.save(chunk - count, lane.host_arrays()); });
    }
    if (chunk < chunks.count) chunks.load(chunk, lane.host_arrays());
    if (saving.valid()) saving.get();
    if (chunk < chunks.count) lane.start(executable);
  }
}

}  // namespace

void run_chunks(Executable& executable, const Signature& signature, const Binding& binding, bool is_on_gpu,
                const Chunks& chunks) {
  if (is_on_gpu) {
    take_turns<GpuLane>(executable, signature, binding, chunks);
  } else {
    take_turns<HostLane>(executable, signature, binding, chunks);
  }
}

}  // namespace tw
