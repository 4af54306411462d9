// A map that forgets its oldest entries. Any thread may use it.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <optional>

namespace tw::server {

template <typename Key, typename Value, size_t kCapacity>
class Memo {
 public:
  std::optional<Value> find(const Key& key) const {
    const std::lock_guard lock(mutex_);
    const auto found = values_.find(key);
    return found == values_.end() ? std::nullopt : std::optional(found->second);
  }

  void keep(const Key& key, Value value) {
    const std::lock_guard lock(mutex_);
    if (values_.insert_or_assign(key, std::move(value)).second) ages_.push_back(key);
    for (; ages_.size() > kCapacity; ages_.pop_front()) values_.erase(ages_.front());
  }

  /// Two threads may both make a missing value, rather than one holding up all others.
  Value find_or_make(const Key& key, const std::function<Value()>& make) {
    if (std::optional<Value> known = find(key)) return std::move(*known);
    Value made = make();
    keep(key, made);
    return made;
  }

 private:
  mutable std::mutex mutex_;
  std::map<Key, Value> values_;
  std::deque<Key> ages_;
};

}  // namespace tw::server
