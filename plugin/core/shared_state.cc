#include "plugin/core/shared_state.h"

namespace doorbell {

SharedStateOrder::~SharedStateOrder() {
  for (Owner* owner = owners_; owner != nullptr;) delete std::exchange(owner, owner->next);
}

SharedStateOrder::Owner& SharedStateOrder::find(const void* identity) {
  const auto search = [&] {
    Owner* owner = owners_.load(std::memory_order_acquire);
    while (owner != nullptr && owner->identity != identity) owner = owner->next;
    return owner;
  };
  if (Owner* const owner = search()) [[likely]]
    return *owner;
  const std::lock_guard lock(adding_);
  if (search() == nullptr) owners_ = new Owner{identity, owners_, {}};
  return *search();
}

SharedStateOrder::Turn::Turn(SharedStateOrder& order, const SharedState& state, Channel& channel,
                             const ChannelSet& channels)
    : owner_(order.find(state.owner)), queue_(channel.number) {
  std::shared_lock shared(owner_.mutex);
  std::unique_lock exclusive(owner_.mutex, std::defer_lock);
  if (state.key == SharedState::unique || state.key != owner_.key) {
    shared.unlock();
    exclusive.lock();
    exclusive_ = true;
    owner_.key = state.key;
    owner_.before_key = owner_.latest;
    owner_.unordered.store(~0U, std::memory_order_relaxed);
  }
  if ((owner_.unordered.load(std::memory_order_relaxed) >> queue_ & 1) != 0) {
    for (unsigned other = 0; other < channel_count; ++other)
      if (other != queue_ && !channels.reached({other, owner_.before_key[other]}))
        channel.queue->follow(other, owner_.before_key[other]);
    owner_.unordered.fetch_and(~(1U << queue_), std::memory_order_relaxed);
  }
  shared.release();
  exclusive.release();
}

SharedStateOrder::Turn::~Turn() {
  if (exclusive_)
    owner_.mutex.unlock();
  else
    owner_.mutex.unlock_shared();
}

void SharedStateOrder::Turn::submitted(Ticket ticket) { owner_.latest[queue_] = ticket; }

}  // namespace doorbell
