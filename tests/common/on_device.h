// Runs a call whose arrays are in host memory on the GPU.
#pragma once

#include <algorithm>

#include "common/trial.h"
#include "runtime/gpu.h"

namespace tw {

/// Runs on copies of the arrays that start `shift` elements past an aligned address, between bands of NaNs.
inline void run_on_device(Executable& executable, const Signature& signature, const Arguments& arguments,
                          int shift = 0) {
  constexpr size_t kBand = 4096;
  constexpr uint8_t kPoison = 0xFF;
  Sizes sizes;
  for (size_t i = 0; i < signature.sizes.size(); ++i) sizes[signature.sizes[i].name] = arguments.sizes[i];
  const auto bytes = [&](size_t i) -> size_t {
    return elements_of(signature.arrays[i], sizes) * bytes_of(signature.arrays[i].type);
  };
  const auto start = [&](size_t i) {
    return kBand + static_cast<size_t>(shift) * bytes_of(signature.arrays[i].type);
  };

  Arguments on_device = arguments;
  std::vector<DeviceBuffer> buffers;
  for (size_t i = 0; i < arguments.arrays.size(); ++i) {
    const DeviceBuffer& buffer = buffers.emplace_back(start(i) + bytes(i) + kBand);
    fill_device(buffer.data(), kPoison, buffer.bytes());
    on_device.arrays[i] = static_cast<std::byte*>(buffer.data()) + start(i);
    if (bytes(i) > 0) copy_to_device(on_device.arrays[i], arguments.arrays[i], bytes(i));
  }
  executable.run(on_device, nullptr);
  synchronize();
  for (size_t i = 0; i < buffers.size(); ++i) {
    std::vector<uint8_t> all(buffers[i].bytes());
    copy_to_host(all.data(), buffers[i].data(), all.size());
    std::copy_n(all.data() + start(i), bytes(i), static_cast<uint8_t*>(arguments.arrays[i]));
    std::fill_n(all.data() + start(i), bytes(i), kPoison);
    if (std::ranges::count(all, kPoison) != std::ssize(all))
      fail("a stray write beside {}", signature.arrays[i].name);
  }
}

}  // namespace tw
