// How a block takes an envelope, makes its moves and reports its ticket.
#pragma once

#include "plugin/device/intrinsics.h"

namespace doorbell::device {

/// The block's own copy.
extern "C" DEVICE_SHARED Envelope doorbell_envelope;

DEVICE_INLINE Envelope& envelope() { return generic(doorbell_envelope); }

/// Thread `index` of `count` copies its share, with `depth` loads in flight, since each may cross the bus. No unit is
/// read twice: reads of one host address take turns, at a trip over the bus each.
template <class Unit, uint32_t depth>
DEVICE_INLINE void copy_units(uint64_t to, uint64_t from, uint32_t bytes, uint32_t index, uint32_t count) {
  const uint32_t units = bytes / sizeof(Unit);
#pragma nounroll
  for (uint32_t first = index; first < units; first += depth * count) {
    Unit held[depth] = {};
#pragma unroll
    for (uint32_t i = 0; i < depth; ++i)
      if (first + i * count < units) held[i] = load_fresh(reinterpret_cast<const Unit*>(from) + first + i * count);
#pragma unroll
    for (uint32_t i = 0; i < depth; ++i)
      if (first + i * count < units) store_whole(reinterpret_cast<Unit*>(to) + first + i * count, held[i]);
  }
}

template <uint32_t depth = 2>
DEVICE_INLINE void copy_share(uint64_t to, uint64_t from, uint32_t bytes, uint32_t index, uint32_t count) {
  if ((to - from) % sizeof(Piece) == 0) {
    // The bytes before the first whole piece and after the last go one to a thread, in the same trip.
    const uint32_t head = min<uint32_t>(bytes, -to % sizeof(Piece));
    const uint32_t body = (bytes - head) / sizeof(Piece) * sizeof(Piece);
    const uint32_t edge = index < head ? index : index + body;
    const uint8_t byte = edge < bytes ? load_fresh(reinterpret_cast<const uint8_t*>(from) + edge) : 0;
    copy_units<Piece, depth>(to + head, from + head, body, index, count);
    if (edge < bytes) reinterpret_cast<uint8_t*>(to)[edge] = byte;
  } else if ((to | from | bytes) % sizeof(uint32_t) == 0) {
    copy_units<uint32_t, depth>(to, from, bytes, index, count);
  } else {
    copy_units<uint8_t, 2>(to, from, bytes, index, count);
  }
}

/// The whole block makes the moves. Each starts at another warp, so that their trips over the bus overlap.
template <uint32_t depth = 2>
DEVICE_INLINE void make_moves(uint32_t first_word, uint32_t count) {
  const uint32_t threads = warps() * warp_lanes;
  uint32_t index = warp() * warp_lanes + lane();
#pragma nounroll
  for (uint32_t i = 0; i < count; ++i) {
    const Move& move = reinterpret_cast<const Move*>(envelope().words + first_word)[i];
    const uint64_t base = move.from < sizeof(Envelope) ? reinterpret_cast<uint64_t>(&envelope()) : 0;
    copy_share<depth>(move.to, base + move.from, static_cast<uint32_t>(move.bytes), index, threads);
    index = (index < warp_lanes ? index + threads : index) - warp_lanes;
  }
  sync_block();
}

DEVICE_INLINE void take_envelope(const Parcel& parcel) {
  if (warp() == 0) {
#pragma nounroll
    for (uint32_t word = lane(); word < parcel.envelope.used_words; word += warp_lanes)
      envelope().words[word] = parcel.envelope.words[word];
    // Word by word: to copy a parameter whole, Clang first moves it to the stack.
    for (uint32_t word = 0; word < envelope_header_words; ++word)
      reinterpret_cast<uint64_t*>(&envelope())[word] = reinterpret_cast<const uint64_t*>(&parcel.envelope)[word];
  }
  sync_block();
}

/// One thread calls this, after a barrier behind all the work: its fence then covers what the others wrote.
DEVICE_INLINE void report(Mailbox* mailbox, uint64_t ticket) {
  fence_system();
  store_through(&mailbox->reached, ticket);
}

DEVICE_INLINE void note_start(Mailbox* mailbox, uint32_t timing) {
  if (timing != 0) store_through(&mailbox->times[timing - 1].start, nanoseconds());
}

/// As `report`, for an envelope.
DEVICE_INLINE void conclude(Mailbox* mailbox, uint64_t ticket, uint32_t timing) {
  if (timing != 0) store_through(&mailbox->times[timing - 1].end, nanoseconds());
  if (ticket != 0) report(mailbox, ticket);
}

/// Counts this block as finished. The last of `total` resets the tally; after a fence it sees what the others wrote.
DEVICE_INLINE bool finishes_last(Tally* tally, uint32_t total) {
  fence_device();
  if (__atomic_add_fetch(&tally->finished, 1, __ATOMIC_RELAXED) != total) return false;
  tally->started = tally->delivered = tally->finished = 0;
  return true;
}

}  // namespace doorbell::device
