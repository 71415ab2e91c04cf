#pragma once

#include <vector>

#include "plugin/core/memory_pool.h"

namespace doorbell {

/// A session's ephemeral memory of one kind: cut from leased blocks in order, and given back all at once.
class Arena {
 public:
  explicit Arena(MemoryPool& pool) : pool_(pool) {}

  /// The result is congruent to `residue` modulo `alignment`, which is a power of two. A block's last byte is never
  /// taken, so that pieces of two blocks are never adjacent.
  DeviceAddress take(std::size_t bytes, std::size_t alignment, DeviceAddress residue = 0) {
    std::size_t padding = (residue - next_) & (alignment - 1);
    if (bytes >= end_ - next_ || padding >= end_ - next_ - bytes) [[unlikely]] {
      grow(bytes, alignment);
      padding = (residue - next_) & (alignment - 1);
    }
    used_ += padding + bytes;
    next_ += padding + bytes;
    return next_ - bytes;
  }

  std::size_t used() const { return used_; }

  /// Nothing in flight may still use what was taken. A small block is kept for the next session.
  void reset() {
    if (used_ == 0) return;
    if (blocks_.size() == 1 && (*blocks_[0]).bytes <= tuning::kept_arena_bytes) [[likely]] {
      next_ = (*blocks_[0]).address;
      used_ = 0;
    } else {
      give_back();
    }
  }

  /// Of pinned memory, what copies to the host have lately left in its caches. A hint, which outlives `reset`.
  DeviceRange read_by_host;

 private:
  void grow(std::size_t bytes, std::size_t alignment);
  void give_back();

  MemoryPool& pool_;
  DeviceAddress next_ = 0;
  DeviceAddress end_ = 0;
  std::size_t used_ = 0;
  std::size_t expected_ = 0;  ///< What the last session used, so that one like it fits a single block.
  std::vector<MemoryPool::Block> blocks_;
};

}  // namespace doorbell
