// Arrays that start as zeros, and cost time and memory only where they are touched. A small launch on a large
// array then needs no more than one on a small array.
#pragma once

#include <cstdlib>
#include <memory>
#include <new>
#include <type_traits>

namespace tw::sim {

/// An Item whose bytes are all 0 has to equal `Item{}`.
template <typename Item>
class Zeroed {
  static_assert(std::is_trivially_copyable_v<Item>);

 public:
  /// Forgets what it held.
  void resize(size_t count) {
    items_.reset(count == 0 ? nullptr : static_cast<Item*>(std::calloc(count, sizeof(Item))));
    if (count != 0 && !items_) throw std::bad_alloc();
    size_ = count;
  }

  [[nodiscard]] bool empty() const { return size_ == 0; }
  [[nodiscard]] size_t size() const { return size_; }
  [[nodiscard]] Item* data() const { return items_.get(); }
  Item& operator[](size_t index) const { return items_.get()[index]; }

 private:
  struct Release {
    void operator()(Item* items) const { std::free(items); }
  };

  std::unique_ptr<Item, Release> items_;
  size_t size_ = 0;
};

}  // namespace tw::sim
