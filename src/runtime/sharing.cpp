#include "runtime/sharing.h"

#include <utility>

#include "runtime/cuda_driver.h"
#include "runtime/gpu_driver.h"
#include "runtime/sharing_api.h"
#include "support/algorithm.h"

namespace tw {
namespace {

const cuda::SharingFunctions& cuda_sharing() {
  static const cuda::SharingFunctions found = [] {
    const DynamicLibrary library("libcuda.so.1");
    cuda::SharingFunctions functions;
    TW_CUDA_SHARING_FUNCTIONS(TW_FIND_FUNCTION)
    return functions;
  }();
  return found;
}

const hip::SharingFunctions& hip_sharing() {
  static const hip::SharingFunctions found = [] {
    const DynamicLibrary& library = hip::runtime_library();
    hip::SharingFunctions functions;
    TW_HIP_SHARING_FUNCTIONS(TW_FIND_FUNCTION)
    return functions;
  }();
  return found;
}

void check_hip_sharing(int result, std::string_view action) {
  if (result != 0)
    fail("cannot {}: {}", action, hip::runtime_library().get<const char*(int)>("hipGetErrorName")(result));
}

int cuda_device_in_use() {
  cuda::current_context();
  int device = 0;
  cuda::check(cuda::driver().context_device(&device), "find the GPU in use");
  return device;
}

/// `context` lives as long as the stream.
std::shared_ptr<void> owned_stream(StreamHandle stream, std::shared_ptr<void> context = nullptr) {
  return {stream, [&driver = current_driver(), context = std::move(context)](StreamHandle handle) {
            driver.destroy_stream(handle);
          }};
}

using DriverCheck = void (*)(int result, std::string_view action);

/// The drivers' number for it. Both take 0 for normal, and lower numbers for more urgent work.
template <typename Functions>
int priority_number(const Functions& functions, DriverCheck check, Priority priority) {
  if (priority == Priority::Normal) return 0;
  int least = 0;
  int greatest = 0;
  if (functions.priority_range != nullptr && functions.create_priority_stream != nullptr)
    check(functions.priority_range(&least, &greatest), "read the range of priorities");
  if (least == greatest) throw Unsupported("this GPU's streams have no priorities");
  return priority == Priority::Low ? least : greatest;
}

template <typename Functions>
PlacedStream priority_stream(const Functions& functions, DriverCheck check, Priority priority) {
  const int number = priority_number(functions, check, priority);
  StreamHandle stream = nullptr;
  check(functions.create_priority_stream(&stream, cuda::kStreamNonBlocking, number),
        "create a stream with a priority");
  return {owned_stream(stream)};
}

/// The driver rounds a part's size up to its granule, which may leave too few parts. Then smaller ones are
/// tried.
cuda::DeviceResource cut_out(const Partition& partition, int device) {
  const cuda::SharingFunctions& functions = cuda_sharing();
  cuda::DeviceResource whole;
  const int result = functions.device_resource(device, &whole, cuda::kMultiprocessorResource);
  if (result == cuda::kErrorNotSupported) throw Unsupported("this GPU has no green contexts");
  cuda::check(result, "list the GPU's multiprocessors");
  for (int units = std::min<int>(partition.units, whole.multiprocessors); units > 0; --units) {
    std::vector<cuda::DeviceResource> parts(partition.parts + 1);
    unsigned count = partition.parts;
    const bool is_cut =
        functions.split_resource(parts.data(), &count, &whole, &parts.back(), 0, units) == 0 &&
        std::cmp_equal(count, partition.parts);
    if (is_cut && parts.at(partition.index).multiprocessors > 0) return parts[partition.index];
  }
  throw Unsupported(fmt::format("the driver does not cut {} multiprocessors into {} parts",
                                whole.multiprocessors, std::max(partition.parts, partition.index + 1)));
}

PlacedStream green_stream(const Partition& partition, Priority priority) {
  const cuda::SharingFunctions& functions = cuda_sharing();
  // The youngest of the calls.
  if (functions.create_green_stream == nullptr)
    throw Unsupported("green contexts need a driver for CUDA 12.5 or later");
  const int device = cuda_device_in_use();
  cuda::DeviceResource part = cut_out(partition, device);
  cuda::Handle description = nullptr;
  cuda::check(functions.describe_resource(&description, &part, 1), "describe a partition");
  cuda::Handle green = nullptr;
  cuda::check(functions.create_green_context(&green, description, device, cuda::kGreenDefaultStream),
              "create a green context");
  const std::shared_ptr<void> context(green, functions.destroy_green_context);
  StreamHandle stream = nullptr;
  cuda::check(functions.create_green_stream(&stream, green, cuda::kStreamNonBlocking,
                                            priority_number(functions, cuda::check, priority)),
              "create a stream in a green context");
  return {owned_stream(stream, context), static_cast<int>(part.multiprocessors)};
}

/// The bits of a mask go round the XCCs and then the shader engines, so a contiguous range spreads evenly.
PlacedStream masked_stream(const Partition& partition, Priority priority) {
  if (hip_sharing().create_masked_stream == nullptr) throw Unsupported("this HIP runtime has no CU masks");
  if (priority != Priority::Normal) throw Unsupported("HIP gives a stream a CU mask or a priority, not both");
  const int total = hip_backend().fit({}, false).multiprocessors;
  const UnitRange range = units_of(partition, total);
  std::vector<uint32_t> mask(ceil_div(total, 32));
  for (int unit = range.first; unit < range.first + range.count; ++unit) mask[unit / 32] |= 1U << unit % 32;
  StreamHandle stream = nullptr;
  check_hip_sharing(hip_sharing().create_masked_stream(&stream, mask.size(), mask.data()),
                    "create a stream with a CU mask");
  return {owned_stream(stream), range.count};
}

}  // namespace

UnitRange units_of(const Partition& partition, int total) {
  const int needed = std::max(partition.parts, partition.index + 1);
  const int each = std::min(partition.units, total / needed);
  if (each < 1) throw Unsupported(fmt::format("{} parts are more than the {} units at hand", needed, total));
  const int first = partition.index * each;
  return {first, partition.index < partition.parts ? each : total - first};
}

PlacedStream place_stream(const Placement& placement) {
  use_device();
  const auto& [priority, partition] = placement;
  GpuDriver& driver = current_driver();
  if (!partition && priority == Priority::Normal) return {owned_stream(driver.create_stream())};
  if (&driver == &cuda_backend())
    return partition ? green_stream(*partition, priority)
                     : priority_stream(cuda_sharing(), cuda::check, priority);
  if (&driver == &hip_backend()) {
    return partition ? masked_stream(*partition, priority)
                     : priority_stream(hip_sharing(), check_hip_sharing, priority);
  }
  throw Unsupported(fmt::format("OpenCL's queues have no {}", partition ? "partitions" : "priorities"));
}

std::optional<bool> is_served_by_mps() {
  int is_enabled = 0;
  if (&current_driver() != &cuda_backend()) return false;
  if (cuda::driver().device_attribute(&is_enabled, cuda::kMpsEnabled, cuda_device_in_use()) != 0)
    return std::nullopt;
  return is_enabled != 0;
}

SeparateContext::SeparateContext() {
  if (&current_driver() != &cuda_backend()) throw Unsupported("only CUDA gives a process several contexts");
  const int device = cuda_device_in_use();
  if (cuda_sharing().create_context == nullptr)
    throw Unsupported("a second context needs a driver for CUDA 12.5 or later");
  cuda::Handle context = nullptr;
  cuda::check(cuda_sharing().create_context(&context, nullptr, 0, device), "create a second context");
  context_.reset(context, cuda_sharing().destroy_context);
  cuda::driver().pop_context(&context);  // creating it made it current
}

std::shared_ptr<void> SeparateContext::enter() const {
  cuda::check(cuda::driver().push_context(context_.get()), "switch contexts");
  return {nullptr, [](void* popped) { cuda::driver().pop_context(&popped); }};
}

}  // namespace tw
