#include "measure/guarded_array.h"

#include <algorithm>
#include <cstring>

#include "measure/inputs.h"

namespace tw {
namespace {

constexpr int64_t kGuardBytes = 64 << 10;

}  // namespace

GuardedArray::GuardedArray(const std::string& name, const HostArray& original, bool is_on_gpu)
    : original_(&original), host_(name, Type::U8, {original.bytes() + 2 * kGuardBytes}) {
  if (is_on_gpu) device_.emplace(host_.bytes());
  restore();
}

void* GuardedArray::data() const {
  return device_ ? static_cast<std::byte*>(device_->data()) + kGuardBytes : fetched();
}

void GuardedArray::restore() {
  std::memset(host_.data(), poison_of(original_->type()), kGuardBytes);
  std::memcpy(fetched(), original_->data(), original_->bytes());
  std::memset(host_.data() + host_.bytes() - kGuardBytes, poison_of(original_->type()), kGuardBytes);
  if (device_) copy_to_device(device_->data(), host_.data(), host_.bytes());
}

void GuardedArray::fetch() {
  if (device_) copy_to_host(host_.data(), device_->data(), host_.bytes());
}

void* GuardedArray::fetched() const {
  return host_.data() + kGuardBytes;
}

bool GuardedArray::has_intact_guards() const {
  const auto is_intact = [&](const std::byte* guard) {
    return std::count(guard, guard + kGuardBytes, std::byte{poison_of(original_->type())}) == kGuardBytes;
  };
  return is_intact(host_.data()) && is_intact(host_.data() + host_.bytes() - kGuardBytes);
}

bool GuardedArray::has_original_contents() const {
  return std::memcmp(fetched(), original_->data(), original_->bytes()) == 0;
}

}  // namespace tw
