// The resident dispatcher: a block that serves the envelope it was launched with, then those in the ring, until it is
// told to leave or has been idle for a moment.
#pragma once

#include "plugin/device/delivery.h"

namespace doorbell::device {

/// No trip over the bus takes this long, and no time slice given to another process is shorter.
inline constexpr uint32_t interruption_nanoseconds = 400'000;

/// In flight for each thread as it moves data. Unlike a region's teams, a dispatcher has registers to spare.
inline constexpr uint32_t dispatcher_loads = 8;

/// One warp looks once, and copies the envelope if all of it is there.
DEVICE_INLINE bool fetch_envelope(const Mailbox* mailbox, uint32_t stamp) {
  const Piece piece = load_fresh(&mailbox->ring[stamp % Mailbox::slots][lane()]);
  const uint32_t arrived = ballot(piece.stamp == stamp);
  if ((arrived & 1) == 0) return false;
  static_assert(__builtin_offsetof(Envelope, used_words) == 10);
  const uint32_t used_words = from_lane(piece.data[2], 0) >> 16 & 0xff;
  if (~arrived << (warp_lanes - pieces_for(used_words)) != 0) return false;
  for (uint32_t i = 0; i < 3; ++i) reinterpret_cast<uint32_t*>(&envelope())[3 * lane() + i] = piece.data[i];
  sync_warp();
  return true;
}

/// See Mailbox::parting.
DEVICE_INLINE bool fetch_or_part(Mailbox* mailbox, uint32_t stamp) {
  store_through(&mailbox->parting, stamp);
  fence_system();
  const bool fetched = fetch_envelope(mailbox, stamp);
  store_through(fetched ? &mailbox->parting : &mailbox->gone, fetched ? 0 : stamp);
  return fetched;
}

/// A look takes over a microsecond, so one that just misses the host's next envelope costs that much. This learns how
/// long the host takes to answer a report, where that is less than a look, and holds the first look back for as long.
class Pace {
 public:
  DEVICE_INLINE void hold_back() const {
    pause_cycles(delay_cycles_);
    sync_warp();
  }

  DEVICE_INLINE void learn(uint32_t misses) {
    if (misses == 1)
      delay_cycles_ = min(delay_cycles_ + 8 * step_cycles, max_delay_cycles);
    else
      delay_cycles_ -= min(delay_cycles_, misses == 0 ? step_cycles : 8 * step_cycles);
  }

 private:
  static constexpr uint32_t step_cycles = 16;
  static constexpr uint32_t max_delay_cycles = 2048;

  uint32_t delay_cycles_ = 0;
};

/// One warp waits. If nothing comes, it leaves an empty last envelope.
DEVICE_INLINE void await_envelope(Mailbox* mailbox, uint32_t stamp, uint32_t linger_nanoseconds, Pace& pace) {
  const auto start = static_cast<uint32_t>(nanoseconds());
  pace.hold_back();
  uint32_t misses = 0;
  for (; !fetch_envelope(mailbox, stamp); ++misses) {
    const uint32_t waited = from_lane(static_cast<uint32_t>(nanoseconds()) - start, 0);
    if (waited < linger_nanoseconds) continue;
    if (waited > interruption_nanoseconds) store_through(&mailbox->interrupted, 1U);
    if (fetch_or_part(mailbox, stamp)) break;
    envelope().ticket = envelope().timing = envelope().slot = envelope().in_count = envelope().out_count = 0;
    envelope().last = 1;
    return;
  }
  pace.learn(misses);
  // Drops what this SM has cached, as the start of a kernel would.
  if (envelope().slot != 0) fence_device();
}

template <class RunSlot>
DEVICE_INLINE void dispatch(const Parcel& parcel, RunSlot run_slot) {
  take_envelope(parcel);
  Pace pace;
  for (uint32_t stamp = parcel.next_stamp;; ++stamp) {
    const uint64_t ticket = envelope().ticket;
    const uint32_t timing = envelope().timing;
    const bool last = envelope().last != 0;
    if (first_thread()) note_start(parcel.mailbox, timing);
    if (envelope().in_count != 0) make_moves<dispatcher_loads>(envelope().first_in, envelope().in_count);
    if (envelope().slot != 0) run_slot(envelope().slot);
    if (envelope().out_count != 0) make_moves<dispatcher_loads>(envelope().first_out, envelope().out_count);
    sync_block();
    if (first_thread()) conclude(parcel.mailbox, ticket, timing);
    if (last) return;
    sync_warp();
    if (warp() == 0) await_envelope(parcel.mailbox, stamp, parcel.linger_nanoseconds, pace);
    sync_block();
  }
}

}  // namespace doorbell::device
