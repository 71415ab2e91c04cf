#include "plugin/core/held_copies.h"

#include "plugin/core/engine.h"

namespace doorbell {

HeldCopies::HeldCopies(Engine& engine)
    : engine_(engine), pinned_(engine.pinned), gathered_(engine.memory), submitter_(engine) {}

void HeldCopies::add(DeviceAddress to, const void* from, std::size_t bytes) {
  std::unique_lock lock(mutex_);
  while (pinned_.used() >= tuning::max_gathered_bytes) {
    lock.unlock();
    complete();
    lock.lock();
  }
  while (!gathered_.add_in(pinned_, to, from, bytes)) submit_gathered();
  if (observed()) submitter_.note_origin();
  pending_.store(true, std::memory_order_release);
}

void HeldCopies::add_pointer(DeviceAddress to, DeviceAddress value) {
  constexpr std::size_t max_pointers = 64;
  const std::lock_guard lock(mutex_);
  if (pointers_.size() == max_pointers) gather_pointers();
  pointers_.push_back({to, value});
  pending_.store(true, std::memory_order_release);
}

void HeldCopies::gather_pointers() {
  for (const Pointer& pointer : pointers_)
    while (!gathered_.add_in(pinned_, pointer.to, &pointer.value, sizeof pointer.value)) submit_gathered();
  pointers_.clear();
}

bool HeldCopies::drop_pointers(DeviceAddress allocation) {
  const std::optional<DeviceRange> range = engine_.memory.allocation_at(allocation);
  const std::lock_guard lock(mutex_);
  if (!range || pinned_.used() != 0) return false;
  std::erase_if(pointers_, [&](const Pointer& pointer) { return overlap({pointer.to, sizeof pointer.value}, *range); });
  pending_.store(!pointers_.empty(), std::memory_order_release);
  return true;
}

void HeldCopies::submit_gathered() {
  submitter_.reset();
  submitter_.follow(sent_);
  submitter_.choose_channel(ChannelSet::Purpose::copies);
  const auto locked = submitter_.lock();
  submitter_.submit({gathered_.transfers(), nullptr, {}});
  sent_ = submitter_.last();
  gathered_.clear();
}

Fence HeldCopies::send_pending() {
  const std::lock_guard lock(mutex_);
  gather_pointers();
  if (!gathered_.empty()) submit_gathered();
  if (!engine_.channels.reached(sent_)) return sent_;
  submitter_.collect_spans();
  pinned_.reset();
  pending_.store(false, std::memory_order_release);
  return {};
}

void HeldCopies::complete_pending() {
  Submitter(engine_).wait(send_pending());
  send();  // Gives the pinned memory back, unless another thread has added more.
}

}  // namespace doorbell
