// Arrays that own their memory, on any device.
#pragma once

#include <span>

#include "tilewright/device.h"

namespace tilewright {

namespace detail {

/// A Buffer without its C++ type. A null stream is the default one.
class Storage {
 public:
  Storage(Device device, Type type, Shape shape);

  void write(const void* host, size_t elements, const Stream* stream);
  void read(void* host, size_t elements, const Stream* stream) const;
  [[nodiscard]] Array view(bool is_writable) const;
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] size_t size() const;
  [[nodiscard]] void* data() const { return memory_.get(); }

 private:
  Device device_;
  Type type_;
  Shape shape_;
  std::shared_ptr<void> memory_;
};

}  // namespace detail

/// Dense, row-major, and zero at first. It can be moved, but not copied.
template <Element T>
class Buffer {
 public:
  Buffer(const Device& device, Shape shape) : storage_(device, *kTypeOf<T>, std::move(shape)) {}
  Buffer(Buffer&&) noexcept = default;
  Buffer& operator=(Buffer&&) noexcept = default;

  /// Copies of all the elements. Each follows the work in its stream, and returns when it is done.
  void write(std::span<const T> from) { storage_.write(from.data(), from.size(), nullptr); }
  void write(std::span<const T> from, const Stream& stream) {
    storage_.write(from.data(), from.size(), &stream);
  }
  void read(std::span<T> into) const { storage_.read(into.data(), into.size(), nullptr); }
  void read(std::span<T> into, const Stream& stream) const {
    storage_.read(into.data(), into.size(), &stream);
  }
  [[nodiscard]] std::vector<T> read() const {
    std::vector<T> elements(size());
    read(elements);
    return elements;
  }
  [[nodiscard]] std::vector<T> read(const Stream& stream) const {
    std::vector<T> elements(size());
    read(elements, stream);
    return elements;
  }

  [[nodiscard]] const Shape& shape() const { return storage_.shape(); }
  [[nodiscard]] size_t size() const { return storage_.size(); }
  /// In the device's memory.
  [[nodiscard]] T* data() { return static_cast<T*>(storage_.data()); }
  [[nodiscard]] const T* data() const { return static_cast<const T*>(storage_.data()); }
  [[nodiscard]] Array view() { return storage_.view(true); }
  [[nodiscard]] Array view() const { return storage_.view(false); }

 private:
  detail::Storage storage_;
};

}  // namespace tilewright
