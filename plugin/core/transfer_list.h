#pragma once

#include <algorithm>
#include <cstring>
#include <span>
#include <vector>

#include "plugin/core/arena.h"
#include "plugin/core/host_copy.h"

namespace doorbell {

/// One direction of a Batch, as it is gathered. Copies that are adjacent on the device become one transfer.
class TransferList {
 public:
  explicit TransferList(const MemoryPool& device_memory) : device_memory_(device_memory) {}

  /// Reads `from` into `pinned`, for the device. Returns false, having done nothing, if the copy needs a later batch:
  /// the list is full, or part of the copy must replace part of an earlier one.
  bool add_in(Arena& pinned, DeviceAddress to, const void* from, std::size_t bytes) {
    if (const Transfer* const earlier = find_written({to, bytes})) [[unlikely]] {
      if (to < earlier->to || to + bytes > earlier->to + earlier->bytes) return false;
      std::memcpy(pointer_to(earlier->from + (to - earlier->to)), from, bytes);
      return true;
    }
    if (full()) return false;
    append_in(pinned, to, from, bytes);
    return true;
  }

  /// As `add_in`, for device memory that nothing else writes.
  void append_in(Arena& pinned, DeviceAddress to, const void* from, std::size_t bytes) {
    const DeviceAddress staged = pinned.take(bytes, vector_bytes, to);
    if (bytes < tuning::min_uncached_staging || forget_cached(pinned.read_by_host, {staged, bytes}))
      std::memcpy(pointer_to(staged), from, bytes);
    else
      copy_past_caches(staged, address_of(from), bytes);
    append({to, staged, bytes}, to);
  }

  /// Returns where in `pinned` the bytes will arrive.
  DeviceAddress append_out(Arena& pinned, DeviceAddress from, std::size_t bytes) {
    const DeviceAddress staged = pinned.take(bytes, vector_bytes, from);
    if (bytes >= tuning::min_uncached_staging) note_cached(pinned.read_by_host, {staged, bytes});
    append({staged, from, bytes}, from);
    return staged;
  }

  /// A transfer that writes some of `range`, or null.
  const Transfer* find_written(DeviceRange range) const {
    if (range.address >= highest_ || range.address + range.bytes <= lowest_) return nullptr;
    const auto found = std::find_if(transfers_.rbegin(), transfers_.rend(), [&](const Transfer& transfer) {
      return overlap(range, {transfer.to, transfer.bytes});
    });
    return found == transfers_.rend() ? nullptr : &*found;
  }

  std::span<const Transfer> transfers() const { return transfers_; }
  bool empty() const { return transfers_.empty(); }
  bool full() const { return transfers_.size() >= tuning::max_batch_transfers; }
  void clear() {
    transfers_.clear();
    lowest_ = ~DeviceAddress{0};
    highest_ = 0;
  }

 private:
  /// Both sides of a transfer are aligned alike up to this, so that a kernel can move it in vectors.
  static constexpr std::size_t vector_bytes = 16;

  /// One range stands for a session's copies, which follow one another.
  static void note_cached(DeviceRange& cached, DeviceRange more) {
    const bool follows = more.address - (cached.address + cached.bytes) < tuning::min_uncached_staging;
    cached = follows ? DeviceRange{cached.address, more.address + more.bytes - cached.address} : more;
  }

  /// Whether any of `range` was cached. The device's reading will take it out.
  static bool forget_cached(DeviceRange& cached, DeviceRange range) {
    if (cached.bytes == 0 || !overlap(cached, range)) return false;
    const DeviceAddress end = cached.address + cached.bytes;
    cached.address = std::min(end, range.address + range.bytes);
    cached.bytes = end - cached.address;
    return true;
  }

  void append(const Transfer& transfer, DeviceAddress on_device) {
    lowest_ = std::min(lowest_, transfer.to);
    highest_ = std::max(highest_, transfer.to + transfer.bytes);
    if (!empty()) {
      Transfer& last = transfers_.back();
      if (last.to + last.bytes == transfer.to && last.from + last.bytes == transfer.from &&
          device_memory_.same_extent(on_device - 1, on_device)) {
        last.bytes += transfer.bytes;
        return;
      }
    }
    transfers_.push_back(transfer);
  }

  const MemoryPool& device_memory_;
  std::vector<Transfer> transfers_;
  DeviceAddress lowest_ = ~DeviceAddress{0};  ///< The bounds of what the transfers write.
  DeviceAddress highest_ = 0;
};

}  // namespace doorbell
