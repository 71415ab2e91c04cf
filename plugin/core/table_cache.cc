#include "plugin/core/table_cache.h"

#include <algorithm>
#include <string_view>
#include <utility>

namespace doorbell {

DeviceAddress TableCache::place(std::span<const std::uint64_t> table, MemoryPool& memory) {
  if (memory_ == 0) [[unlikely]] {
    slots_.assign(slot_count, {});
    memory_ = memory.allocate(slot_count * sizeof(Slot::words));
  }
  const std::string_view bytes(reinterpret_cast<const char*>(table.data()), table.size_bytes());
  Slot& slot = slots_[std::hash<std::string_view>{}(bytes) % slot_count];
  if (!slot.is_on_device || !std::ranges::equal(table, std::span(slot.words).first(slot.count))) {
    std::ranges::copy(table, slot.words.begin());
    slot.count = table.size();
    slot.is_on_device = false;
    unsent_ = &slot;
  }
  return place_of(slot);
}

std::optional<Transfer> TableCache::needed_copy() const {
  if (unsent_ == nullptr) return std::nullopt;
  return Transfer{place_of(*unsent_), address_of(unsent_->words.data()), unsent_->count * sizeof(std::uint64_t)};
}

void TableCache::note_copy_submitted() {
  if (unsent_ != nullptr) std::exchange(unsent_, nullptr)->is_on_device = true;
}

DeviceAddress TableCache::clear() { return std::exchange(memory_, 0); }

}  // namespace doorbell
