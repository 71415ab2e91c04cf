#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "plugin/core/queue.h"
#include "plugin/device/protocol.h"

namespace doorbell::cuda {

template <class T>
T load_acquire(const T& word) {
  return __atomic_load_n(&word, __ATOMIC_ACQUIRE);
}

/// The host's end of a resident dispatcher's ring. One thread at a time uses it.
class Ring {
 public:
  /// `queue` is the one whose tickets the mailbox reports. Waits sleep on it, and so notice faults.
  Ring(device::Mailbox& mailbox, Queue& queue) : mailbox_(mailbox), queue_(queue) {}

  /// Comes before launching a dispatcher, and gives the stamp that it is to look for first.
  std::uint32_t open();

  /// Hands an envelope to the dispatcher. False if that has left, or is leaving, without it. `ticket` is one that is
  /// reached only after the envelope has been read.
  [[nodiscard]] bool publish(const device::Envelope& envelope, Ticket ticket);

  /// Tells the dispatcher, if it is still there, to leave once it has served what it has. Never waits.
  void publish_leave(Ticket ticket) noexcept;

  /// Whether the dispatcher has left by itself.
  bool is_deserted() const { return load_acquire(mailbox_.gone) == next_stamp_; }

  /// Stamps must not wrap, or a stale piece could pass for a new one.
  bool worn_out() const { return next_stamp_ >> 31 != 0; }
  /// Only while no dispatcher is running.
  void renew();

 private:
  void await_free(std::uint32_t stamp);
  void write(const device::Envelope& envelope, Ticket ticket) noexcept;

  device::Mailbox& mailbox_;
  Queue& queue_;
  std::uint32_t next_stamp_ = 1;
  std::array<Ticket, device::Mailbox::slots> free_after_{};
};

}  // namespace doorbell::cuda
