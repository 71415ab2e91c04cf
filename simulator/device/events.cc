#include "simulator/device/events.h"

#include <linux/kfd_ioctl.h>

#include <algorithm>
#include <chrono>

#include "simulator/fault.h"

namespace doorbell::sim {

struct Events::Waiter {
  std::span<kfd_event_data> events;
  std::vector<bool> seen;
  bool failed = false;
  std::condition_variable changed;
};

std::optional<uint32_t> Events::create(uint32_t type, bool auto_reset) {
  const std::lock_guard lock(mutex_);
  uint32_t id;
  if (type != KFD_IOC_EVENT_SIGNAL && type != KFD_IOC_EVENT_DEBUG_EVENT) {
    id = next_other_++;
  } else if (!free_mailboxes_.empty()) {
    id = free_mailboxes_.back();
    free_mailboxes_.pop_back();
  } else if (next_mailbox_ < KFD_SIGNAL_EVENT_LIMIT) {
    id = next_mailbox_++;
  } else {
    return std::nullopt;
  }
  events_.emplace(id, Event{type, auto_reset});
  return id;
}

bool Events::destroy(uint32_t id) {
  const std::lock_guard lock(mutex_);
  if (!events_.erase(id)) return false;
  if (id < KFD_SIGNAL_EVENT_LIMIT) free_mailboxes_.push_back(id);
  for (Waiter* waiter : waiters_) {
    if (std::ranges::find(waiter->events, id, &kfd_event_data::event_id) == waiter->events.end()) continue;
    waiter->failed = true;
    waiter->changed.notify_one();
  }
  return true;
}

void Events::signal(uint32_t id, Event& event) {
  bool awaited = false;
  for (Waiter* waiter : waiters_)
    for (size_t i = 0; i < waiter->events.size(); ++i) {
      if (waiter->events[i].event_id != id || waiter->seen[i]) continue;
      awaited = waiter->seen[i] = true;
      waiter->changed.notify_one();
    }
  event.signalled = !(event.auto_reset && awaited);
}

bool Events::set(uint32_t id) {
  const std::lock_guard lock(mutex_);
  const auto event = events_.find(id);
  if (event != events_.end()) signal(id, event->second);
  return event != events_.end();
}

bool Events::reset(uint32_t id) {
  const std::lock_guard lock(mutex_);
  const auto event = events_.find(id);
  if (event != events_.end()) event->second.signalled = false;
  return event != events_.end();
}

void Events::report_memory_fault(uint32_t gpu_id, const Fault& fault) {
  const std::lock_guard lock(mutex_);
  fault_ = {gpu_id, fault.address, fault.kind == Fault::Kind::read_only};
  for (auto& [id, event] : events_)
    if (event.type == KFD_IOC_EVENT_MEMORY) signal(id, event);
}

uint32_t Events::wait(std::span<kfd_event_data> events, bool for_all, uint32_t milliseconds) {
  Waiter waiter{events, std::vector<bool>(events.size()), false, {}};
  std::unique_lock lock(mutex_);
  for (size_t i = 0; i < events.size(); ++i) {
    const auto found = events_.find(events[i].event_id);
    if (found == events_.end()) return KFD_IOC_WAIT_RESULT_FAIL;
    Event& event = found->second;
    waiter.seen[i] = event.signalled;
    event.signalled &= !event.auto_reset;
  }

  const auto over = [&] {
    const size_t seen = std::count(waiter.seen.begin(), waiter.seen.end(), true);
    return waiter.failed || seen >= (for_all ? events.size() : 1);
  };
  waiters_.push_back(&waiter);
  // Where two of ROCr's threads wait for one event, as they do while a queue is destroyed, one may take the wake-up
  // that was meant for the other. After a time-out ROCr looks at its signals and waits again, so no wait here is long.
  constexpr uint32_t longest_wait = 100;
  const bool in_time =
      waiter.changed.wait_for(lock, std::chrono::milliseconds(std::min(milliseconds, longest_wait)), over);
  std::erase(waiters_, &waiter);
  if (!in_time) return KFD_IOC_WAIT_RESULT_TIMEOUT;
  if (waiter.failed) return KFD_IOC_WAIT_RESULT_FAIL;

  for (size_t i = 0; i < events.size(); ++i) {
    const auto event = events_.find(events[i].event_id);
    if (!waiter.seen[i] || event == events_.end() || event->second.type != KFD_IOC_EVENT_MEMORY) continue;
    events[i].memory_exception_data = {{!fault_.read_only, fault_.read_only, 0, 0}, fault_.address, fault_.gpu_id, 0};
  }
  return KFD_IOC_WAIT_RESULT_COMPLETE;
}

}  // namespace doorbell::sim
