// The device's half of plugin/device/protocol.h, on a host thread.
#pragma once

#include <atomic>
#include <chrono>
#include <cstring>
#include <thread>

#include "plugin/core/memory.h"
#include "plugin/device/protocol.h"

namespace doorbell::stand_in {

/// Nanoseconds. An envelope takes 10, the gap before it 100, and a fill 1,000.
inline std::atomic<std::uint64_t> timer;

inline void make_moves(const device::Envelope& envelope, unsigned first, unsigned count) {
  for (unsigned i = 0; i < count; ++i) {
    device::Move move{};
    std::memcpy(&move, envelope.words + first + i * device::Envelope::words_per_move, sizeof move);
    const DeviceAddress base = move.from < sizeof envelope ? address_of(&envelope) : 0;
    std::memcpy(pointer_to(move.to), pointer_to(base + move.from), move.bytes);
  }
}

inline void report(device::Mailbox& mailbox, std::uint64_t ticket) {
  if (ticket != 0) __atomic_store_n(&mailbox.reached, ticket, __ATOMIC_RELEASE);
}

inline bool fetch(const device::Mailbox& mailbox, std::uint32_t stamp, device::Envelope& envelope) {
  const device::Piece* const slot = mailbox.ring[stamp % device::Mailbox::slots];
  for (unsigned piece = 0; piece == 0 || piece < device::pieces_for(envelope.used_words); ++piece) {
    if (__atomic_load_n(&slot[piece].stamp, __ATOMIC_SEQ_CST) != stamp) return false;
    std::memcpy(reinterpret_cast<char*>(&envelope) + piece * sizeof slot->data, slot[piece].data, sizeof slot->data);
  }
  return true;
}

inline void serve(device::Parcel parcel, bool resides) {
  device::Mailbox& mailbox = *parcel.mailbox;
  device::Envelope& envelope = parcel.envelope;
  // The host would take this dispatcher for the one that has left.
  if (resides && envelope.last == 0 && parcel.next_stamp == mailbox.gone) std::abort();
  for (std::uint32_t stamp = parcel.next_stamp;; ++stamp) {
    if (envelope.timing != 0) mailbox.times[envelope.timing - 1] = {timer += 100, timer += 10};
    make_moves(envelope, envelope.first_in, envelope.in_count);
    make_moves(envelope, envelope.first_out, envelope.out_count);
    report(mailbox, envelope.ticket);
    if (!resides || envelope.last != 0) return;

    const auto deadline = std::chrono::steady_clock::now() + std::chrono::nanoseconds(parcel.linger_nanoseconds);
    while (!fetch(mailbox, stamp, envelope)) {
      if (std::chrono::steady_clock::now() < deadline) continue;
      __atomic_store_n(&mailbox.parting, stamp, __ATOMIC_SEQ_CST);
      // Gives the host a chance to ring in the middle of the handshake.
      std::this_thread::yield();
      const bool fetched = fetch(mailbox, stamp, envelope);
      __atomic_store_n(fetched ? &mailbox.parting : &mailbox.gone, fetched ? 0 : stamp, __ATOMIC_SEQ_CST);
      if (!fetched) return;
      break;
    }
  }
}

template <class List>
void move_all(const List& list, unsigned count, unsigned slices) {
  for (unsigned i = 0; i < count; ++i)
    std::memcpy(pointer_to(list.moves[i].to), pointer_to(list.moves[i].from),
                std::min<std::size_t>(list.moves[i].bytes, std::size_t{slices} * device::MoveList::slice_bytes));
  report(*list.mailbox, list.ticket);
}

}  // namespace doorbell::stand_in
