#include "server/trial_queue.h"

#include <algorithm>
#include <set>

namespace tw::server {
namespace {

using Tickets = std::deque<TrialQueue::Ticket>;

bool holds(const Tickets& tickets, store::Id variant) {
  return std::ranges::count(tickets, variant, &TrialQueue::Ticket::variant) > 0;
}

}  // namespace

void TrialQueue::put_first(const std::vector<store::Id>& variants, bool was_asked_for) {
  const std::lock_guard lock(mutex_);
  std::set<store::Id> placed;
  for (const Ticket& ticket : in_hand_) placed.insert(ticket.variant);
  Tickets order;
  for (const store::Id variant : variants) {
    if (placed.insert(variant).second) order.push_back({variant, was_asked_for});
  }
  for (const Ticket& ticket : waiting_) {
    if (placed.insert(ticket.variant).second) order.push_back(ticket);
  }
  waiting_ = std::move(order);
}

void TrialQueue::focus(store::Id variant) {
  const std::lock_guard lock(mutex_);
  focus_ = variant;
}

void TrialQueue::clear() {
  const std::lock_guard lock(mutex_);
  waiting_.clear();
  in_hand_.clear();
}

std::optional<TrialQueue::Ticket> TrialQueue::take(size_t most) {
  const std::lock_guard lock(mutex_);
  if (waiting_.empty() || in_hand_.size() >= most || holds(in_hand_, focus_)) return std::nullopt;
  auto next = std::ranges::find(waiting_, focus_, &Ticket::variant);
  if (next != waiting_.end() && !in_hand_.empty()) return std::nullopt;
  if (next == waiting_.end()) next = waiting_.begin();
  in_hand_.push_back(*next);
  waiting_.erase(next);
  return in_hand_.back();
}

void TrialQueue::finish(store::Id variant) {
  const std::lock_guard lock(mutex_);
  std::erase_if(in_hand_, [&](const Ticket& ticket) { return ticket.variant == variant; });
}

void TrialQueue::give_back() {
  const std::lock_guard lock(mutex_);
  waiting_.insert(waiting_.begin(), in_hand_.begin(), in_hand_.end());
  in_hand_.clear();
}

bool TrialQueue::is_focus_held_up() const {
  const std::lock_guard lock(mutex_);
  return holds(in_hand_, focus_) ? in_hand_.size() > 1 : !in_hand_.empty() && holds(waiting_, focus_);
}

bool TrialQueue::is_focus_waiting() const {
  const std::lock_guard lock(mutex_);
  return holds(waiting_, focus_);
}

bool TrialQueue::has_any_in_hand() const {
  const std::lock_guard lock(mutex_);
  return !in_hand_.empty();
}

TrialQueue::State TrialQueue::state() const {
  const std::lock_guard lock(mutex_);
  State state;
  for (const Ticket& ticket : in_hand_) state.in_hand.push_back(ticket.variant);
  for (const Ticket& ticket : waiting_) state.waiting.push_back(ticket.variant);
  return state;
}

}  // namespace tw::server
