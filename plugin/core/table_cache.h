#pragma once

#include <array>
#include <optional>
#include <span>
#include <vector>

#include "plugin/core/memory_pool.h"

namespace doorbell {

/// The argument tables that one queue's kernels were lately given, on the device. A loop's launches mostly repeat
/// theirs, and then need no copy ahead of the kernel. The queue's order keeps a table until its kernels are done, and
/// its submission lock guards all of this.
class TableCache {
 public:
  static constexpr std::size_t max_words = 64;

  /// Where the table is, or will be once `needed_copy` has been submitted.
  DeviceAddress place(std::span<const std::uint64_t> table, MemoryPool& memory);
  /// What the last table that was placed still needs. Its source lasts until the next is placed.
  std::optional<Transfer> needed_copy() const;
  void note_copy_submitted();
  /// Comes before each launch's preparation, since the last may have failed.
  void begin_launch() { unsent_ = nullptr; }

  /// For an idle queue. Returns memory to release, or 0.
  DeviceAddress clear();

 private:
  struct Slot {
    std::array<std::uint64_t, max_words> words;
    std::size_t count = 0;
    bool is_on_device = false;
  };
  static constexpr std::size_t slot_count = 64;

  DeviceAddress place_of(const Slot& slot) const { return memory_ + (&slot - slots_.data()) * sizeof slot.words; }

  DeviceAddress memory_ = 0;
  std::vector<Slot> slots_;
  Slot* unsent_ = nullptr;
};

}  // namespace doorbell
