// Arrays that start as zeros, and cost time and memory only where they are touched. A small launch on a large
// array then needs no more than one on a small array.
#pragma once

#include <sys/mman.h>

#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>

namespace tw::sim {

/// An Item whose bytes are all 0 has to equal `Item{}`.
template <typename Item>
class Zeroed {
  static_assert(std::is_trivially_copyable_v<Item>);

 public:
  /// Forgets what it held. The pages are the system's own, since calloc may clear old ones instead.
  void resize(size_t count) {
    items_ = {};
    if (count == 0) return;
    if (count > SIZE_MAX / sizeof(Item)) throw std::bad_alloc();
    const size_t bytes = count * sizeof(Item);
    void* const pages = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) throw std::bad_alloc();
    items_ = {static_cast<Item*>(pages), Unmap{bytes}};
  }

  [[nodiscard]] bool empty() const { return !items_; }
  [[nodiscard]] size_t size() const { return items_.get_deleter().bytes / sizeof(Item); }
  [[nodiscard]] Item* data() const { return items_.get(); }
  Item& operator[](size_t index) const { return items_.get()[index]; }

 private:
  struct Unmap {
    size_t bytes;

    void operator()(Item* items) const { ::munmap(items, bytes); }
  };

  std::unique_ptr<Item, Unmap> items_;
};

}  // namespace tw::sim
