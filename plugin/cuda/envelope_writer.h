#pragma once

#include <cstring>
#include <span>

#include "plugin/core/queue.h"
#include "plugin/device/protocol.h"

namespace doorbell::cuda {

/// Fills an envelope: first the arguments, then the moves in, then the moves out. A list that would not fit, or that is
/// too much for one block to move, is refused whole.
class EnvelopeWriter {
 public:
  /// Beyond this, a launch that has many blocks to move the data wins over one that has a single block.
  static constexpr std::size_t max_launched_bytes = 16_KiB;

  explicit EnvelopeWriter(device::Envelope& envelope, std::span<const std::byte> arguments = {},
                          std::size_t max_bytes = max_launched_bytes)
      : envelope_(envelope), max_bytes_(max_bytes) {
    std::memset(&envelope_, 0, device::envelope_header_words * 8);
    append(arguments.data(), arguments.size());
  }

  /// Whether these would fit an envelope of their own.
  static bool takes(std::span<const Transfer> transfers) {
    device::Envelope trial;
    return EnvelopeWriter(trial).add_out(transfers);
  }

  /// Small sources go into the envelope, which saves the device a trip over the bus. That leaves room for
  /// `later_moves`.
  bool add_in(std::span<const Transfer> transfers, std::size_t later_moves = 0) {
    if (!add(transfers, envelope_.first_in, envelope_.in_count)) return false;
    const std::size_t later_words = later_moves * device::Envelope::words_per_move;
    for (std::size_t i = 0; i < transfers.size(); ++i) {
      if (!has_room(words_for(transfers[i].bytes) + later_words)) continue;
      std::uint64_t& from = envelope_.words[envelope_.first_in + i * device::Envelope::words_per_move + 1];
      from = (device::envelope_header_words + envelope_.used_words) * 8;
      append(pointer_to(transfers[i].from), transfers[i].bytes);
    }
    return true;
  }

  /// For moves in whose memory the region only reads.
  void let_teams_repeat_move_in() {
    if (envelope_.in_count != 1) return;
    device::Move move;
    std::memcpy(&move, envelope_.words + envelope_.first_in, sizeof move);
    envelope_.repeats_move_in = move.from < sizeof envelope_ && (move.to | move.bytes) % 4 == 0;
  }

  bool add_out(std::span<const Transfer> transfers) { return add(transfers, envelope_.first_out, envelope_.out_count); }

 private:
  static_assert(sizeof(Transfer) == sizeof(device::Move) && offsetof(Transfer, from) == offsetof(device::Move, from));

  static std::size_t words_for(std::size_t bytes) { return (bytes + 7) / 8; }
  bool has_room(std::size_t words) const { return envelope_.used_words + words <= device::Envelope::capacity; }

  void append(const void* bytes, std::size_t count) {
    if (count == 0) return;
    std::memcpy(envelope_.words + envelope_.used_words, bytes, count);
    envelope_.used_words += words_for(count);
  }

  bool add(std::span<const Transfer> transfers, std::uint8_t& first, std::uint8_t& count) {
    if (!has_room(words_for(transfers.size_bytes()))) return false;
    if (total_bytes(transfers) > max_bytes_) return false;
    first = envelope_.used_words;
    count = transfers.size();
    append(transfers.data(), transfers.size_bytes());
    return true;
  }

  device::Envelope& envelope_;
  std::size_t max_bytes_;
};

}  // namespace doorbell::cuda
