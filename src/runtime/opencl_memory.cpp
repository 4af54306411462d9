#include "runtime/opencl_memory.h"

#include <bit>

#include "support/algorithm.h"
#include "support/error.h"

namespace tw::opencl {

void* AddressSpace::allocate(const Device& device, Handle context, size_t bytes) {
  constexpr int64_t kPage = 4096;
  if (bytes > device.largest_buffer)
    fail("the {} takes buffers of up to {} bytes, and this one has {}", device.name, device.largest_buffer,
         bytes);
  Owned buffer(create(fmt::format("allocate {} bytes on the {}", bytes, device.name), api().create_buffer,
                      context, Flags{kReadAndWrite}, bytes, nullptr),
               api().release_buffer);
  const std::lock_guard lock(mutex_);
  const uintptr_t address = next_;
  next_ += round_up(static_cast<int64_t>(bytes) + 1, kPage);
  allocations_.emplace(address, Allocation{std::move(buffer), bytes, device.alignment});
  return std::bit_cast<void*>(address);
}

void AddressSpace::release(void* address) {
  const std::lock_guard lock(mutex_);
  allocations_.erase(std::bit_cast<uintptr_t>(address));
}

AddressSpace::Place AddressSpace::place_of(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto [allocation, offset] = find(address);
  return {allocation.buffer.get(), offset};
}

Handle AddressSpace::buffer_at(const void* address) {
  const std::lock_guard lock(mutex_);
  const auto [allocation, offset] = find(address);
  // An array at the very end is empty, so any buffer will do.
  if (offset == 0 || offset == allocation.bytes) return allocation.buffer.get();
  if (offset % allocation.alignment != 0) {
    fail("an array starts {} bytes into its OpenCL buffer, and the device needs a multiple of {}", offset,
         allocation.alignment);
  }
  if (!allocation.parts.contains(offset)) {
    const Region rest{offset, allocation.bytes - offset};
    allocation.parts.emplace(
        offset, Owned(create("use a part of an OpenCL buffer", api().create_part, allocation.buffer.get(),
                             Flags{0}, unsigned{kByRegion}, &rest),
                      api().release_buffer));
  }
  return allocation.parts.at(offset).get();
}

std::pair<AddressSpace::Allocation&, size_t> AddressSpace::find(const void* address) {
  const auto number = std::bit_cast<uintptr_t>(address);
  if (const auto after = allocations_.upper_bound(number); after != allocations_.begin()) {
    auto& [start, allocation] = *std::prev(after);
    if (number - start <= allocation.bytes) return {allocation, number - start};
  }
  fail("an array is not in the memory of an OpenCL device");
}

}  // namespace tw::opencl
