// The variants that wait to be checked and timed. The one that the user looks at, the focus, goes first and
// alone. Any thread may use it.
#pragma once

#include <deque>
#include <mutex>

#include "store/records.h"

namespace tw::server {

class TrialQueue {
 public:
  struct Ticket {
    store::Id variant = 0;
    bool was_asked_for = false;  // rather than queued by itself
  };
  struct State {
    std::vector<store::Id> in_hand, waiting;

    bool operator==(const State&) const = default;
  };

  /// In this order, ahead of all that wait. Those that are in hand are left there.
  void put_first(const std::vector<store::Id>& variants, bool was_asked_for);
  /// It has no effect unless the variant waits or is in hand.
  void focus(store::Id variant);
  void clear();

  /// Nothing if `most` are in hand, or the focus is, or it has to wait for them.
  std::optional<Ticket> take(size_t most);
  void finish(store::Id variant);
  /// Those in hand wait again.
  void give_back();

  /// Whether others are in hand while the focus has no result.
  [[nodiscard]] bool is_focus_held_up() const;
  [[nodiscard]] bool is_focus_waiting() const;
  [[nodiscard]] bool has_any_in_hand() const;
  [[nodiscard]] State state() const;

 private:
  mutable std::mutex mutex_;
  std::deque<Ticket> waiting_;
  std::deque<Ticket> in_hand_;
  store::Id focus_ = 0;
};

}  // namespace tw::server
