#include "plugin/cuda/ring.h"

#include <cstring>

namespace doorbell::cuda {
namespace {

/// The device is expected to answer within a few trips over the bus, but it may be busy or dead.
template <class Done>
void spin_until(Done done, Queue& queue, Ticket ticket) {
  constexpr unsigned spins_before_sleeping = 1U << 14;
  for (unsigned spins = 0; !done(); ++spins) {
    __builtin_ia32_pause();
    if (spins >= spins_before_sleeping) queue.sleep(ticket, std::chrono::microseconds(50));
  }
}

}  // namespace

void Ring::await_free(std::uint32_t stamp) {
  const Ticket ticket = free_after_[stamp % device::Mailbox::slots];
  spin_until([&] { return load_acquire(mailbox_.reached) >= ticket; }, queue_, ticket);
}

// While a dispatcher may be running the next slot is always free, so that telling it to leave never waits.
std::uint32_t Ring::open() {
  await_free(next_stamp_);
  return next_stamp_;
}

void Ring::write(const device::Envelope& envelope, Ticket ticket) noexcept {
  free_after_[next_stamp_ % device::Mailbox::slots] = ticket;
  device::Piece* const slot = mailbox_.ring[next_stamp_ % device::Mailbox::slots];
  const auto* const bytes = reinterpret_cast<const std::byte*>(&envelope);
  // The first piece goes last: the device then rarely has to look twice.
  for (std::uint32_t piece = device::pieces_for(envelope.used_words); piece-- != 0;) {
    std::memcpy(slot[piece].data, bytes + piece * sizeof slot->data, sizeof slot->data);
    __atomic_store_n(&slot[piece].stamp, next_stamp_, __ATOMIC_RELEASE);
  }
  ++next_stamp_;
}

bool Ring::publish(const device::Envelope& envelope, Ticket ticket) {
  const std::uint32_t stamp = next_stamp_;
  if (is_deserted()) {
    // The next dispatcher must wait for another, or it too would seem to be gone.
    ++next_stamp_;
    return false;
  }

  await_free(stamp + 1);
  write(envelope, ticket);

  // The doorbell cannot be lost: see Mailbox::parting.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  spin_until([&] { return load_acquire(mailbox_.parting) != stamp || load_acquire(mailbox_.gone) == stamp; }, queue_,
             ticket);
  return load_acquire(mailbox_.gone) != stamp;
}

void Ring::publish_leave(Ticket ticket) noexcept {
  device::Envelope leave{};
  leave.last = 1;
  write(leave, ticket);
}

void Ring::renew() {
  std::memset(mailbox_.ring, 0, sizeof mailbox_.ring);
  mailbox_.parting = mailbox_.gone = 0;
  next_stamp_ = 1;
}

}  // namespace doorbell::cuda
