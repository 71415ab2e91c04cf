#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cstddef>
#include <optional>

#include "plugin/core/memory.h"
#include "plugin/core/threads.h"

namespace doorbell {

/// A copy between the program's memory and a ring of pinned chunks, which is used round and round.
struct RingCopy {
  static constexpr std::size_t max_slots = 32;

  DeviceAddress host = 0;
  std::size_t bytes = 0;
  bool into_ring = false;
  bool ring_is_cached = false;  ///< The host has read it since it was last filled.
  std::size_t chunk_bytes = 0;
  std::size_t slot_count = 0;
  std::array<DeviceAddress, max_slots> slots{};

  std::size_t chunks() const { return (bytes + chunk_bytes - 1) / chunk_bytes; }
  DeviceAddress slot_of(std::size_t chunk) const { return slots[chunk % slot_count]; }
  std::size_t bytes_of(std::size_t chunk) const { return std::min(chunk_bytes, bytes - chunk * chunk_bytes); }
};

/// Where a job's pieces are handed out. The counters never go back, even between jobs, so whoever wins a piece knows
/// that `copy` describes it, and will until the piece is done.
struct CrewBoard {
  alignas(cache_line) std::atomic<std::uint64_t> next{0};
  std::atomic<std::uint64_t> limit{0};
  alignas(cache_line) std::array<std::atomic<std::uint32_t>, RingCopy::max_slots> pieces_left{};
  alignas(cache_line) RingCopy copy;
  bool streaming = false;
  std::uint64_t first_piece = 0;
  std::atomic<bool> taken{false};

  /// Copies one piece, unless every allowed one is taken.
  bool work();
};

/// Shares a RingCopy's pieces between the calling thread and the process's copy threads, which start as they are first
/// needed, linger briefly after work, and then sleep. The caller alone talks to the driver, and never depends on a
/// helper waking.
class CrewJob {
 public:
  CrewJob(const RingCopy& copy, bool wants_help);
  CrewJob(const CrewJob&) = delete;
  /// Finishes the chunks that were allowed, since helpers may be inside them.
  ~CrewJob();

  /// Lets the next chunk be copied. Its slot's last chunk must be done.
  void allow_next();
  std::size_t allowed() const { return allowed_chunks_; }
  /// For a chunk that is allowed, and whose slot has not been used again.
  bool done(std::size_t chunk) const;
  bool work() { return board_->work(); }

 private:
  std::optional<CrewBoard> alone_;  ///< For a job that gets no help.
  CrewBoard* board_;
  unsigned helpers_ = 0;
  std::size_t allowed_chunks_ = 0;
};

/// As memmove, with the crew's help if the copy is large enough.
void copy_on_host(const Transfer& transfer);

}  // namespace doorbell
