#include "plugin/core/memory_pool.h"

#include <algorithm>
#include <bit>

#include "plugin/core/log.h"

namespace doorbell {
namespace {

struct SizeClass {
  unsigned index;
  std::size_t bytes;
};

/// Powers of two from 16 to 256, then multiples of 256 up to 1024, then four steps to each doubling.
constexpr SizeClass size_class(std::size_t bytes) {
  const std::size_t last = std::max<std::size_t>(bytes, 16) - 1;
  const unsigned width = std::bit_width(last);
  if (width <= 8) return {width - 4, std::size_t{1} << width};
  const unsigned step = std::max(width, 11U) - 3;
  return {static_cast<unsigned>((step - 7) * 4 + (last >> step)), ((last >> step) + 1) << step};
}

/// Far beyond any memory, and far enough from overflow to be rounded.
constexpr std::size_t absurd_bytes = std::size_t{1} << 56;

}  // namespace

/// One allocation of the driver's: a slab, a block in use, or idle.
struct MemoryPool::Extent {
  DeviceRange range;
  bool is_live_block = false;

  Shard* shard = nullptr;  ///< Set while it is a slab. Its lock guards what follows.
  unsigned size_class = 0;
  std::uint32_t item_bytes = 0;
  std::uint32_t items = 0;
  std::uint32_t live_items = 0;
  std::size_t list_position = 0;
  std::size_t first_open_word = 0;
  std::vector<std::uint64_t> live_bits;

  bool is_live(std::uint32_t item) const { return item < items && (live_bits[item / 64] >> item % 64 & 1) != 0; }
  std::uint32_t item_at(DeviceAddress address) const {
    return static_cast<std::uint32_t>(address - range.address) / item_bytes;
  }
  DeviceAddress address_of_item(std::size_t item) const { return range.address + item * item_bytes; }

  /// The lowest one, so that consecutive allocations are adjacent and their copies merge.
  DeviceAddress take_item() {
    while (~live_bits[first_open_word] == 0) ++first_open_word;
    const int bit = std::countr_one(live_bits[first_open_word]);
    live_bits[first_open_word] |= std::uint64_t{1} << bit;
    ++live_items;
    return address_of_item(first_open_word * 64 + bit);
  }

  void put_item(std::uint32_t item) {
    live_bits[item / 64] &= ~(std::uint64_t{1} << item % 64);
    first_open_word = std::min<std::size_t>(first_open_word, item / 64);
    --live_items;
  }

  void join_list() {
    list_position = shard->slabs[size_class].size();
    shard->slabs[size_class].push_back(this);
  }

  void leave_list() {
    std::vector<Extent*>& list = shard->slabs[size_class];
    list[list_position] = list.back();
    list[list_position]->list_position = list_position;
    list.pop_back();
  }
};

MemoryPool::MemoryPool(Backend& backend, MemoryKind kind, std::size_t idle_limit)
    : backend_(backend), kind_(kind), idle_limit_(idle_limit) {
  static_assert(size_class(tuning::max_slab_item).index < size_classes);
}

MemoryPool::~MemoryPool() {
  for (const auto& [address, extent] : owned_) backend_.release(kind_, address);
}

DeviceAddress MemoryPool::allocate(std::size_t bytes) {
  if (idle_limit_ == 0) [[unlikely]]
    return allocate_unpooled(bytes);
  if (bytes <= tuning::max_slab_item) return allocate_item(bytes);
  return take_extent(round_up(std::min(bytes, absurd_bytes), AddressMap<Extent>::granule), bytes).range.address;
}

void MemoryPool::release(DeviceAddress address) {
  if (Extent* const extent = extents_.find(address)) [[likely]] {
    if (extent->shard != nullptr) {
      if (release_item(*extent, address)) return;
    } else if (std::unique_lock lock(mutex_); extent->is_live_block && extent->range.address == address) {
      return make_idle(*extent, lock);
    }
  } else if (idle_limit_ == 0 && release_unpooled(address)) {
    return;
  }
  fail("cannot free {:#x}: it was not allocated on this device, or is free already", address);
}

void MemoryPool::put_back(DeviceRange range) noexcept {
  try {
    release(range.address);
  } catch (const std::exception& error) {
    print_message(error.what());
  }
}

DeviceAddress MemoryPool::allocate_item(std::size_t bytes) {
  const SizeClass size = size_class(bytes);
  Shard& shard = shards_[this_thread_state().number % shards_.size()];
  std::vector<Extent*>& list = shard.slabs[size.index];
  std::unique_lock lock(shard.mutex);
  if (list.empty()) [[unlikely]] {
    lock.unlock();
    Extent& slab = take_extent(std::clamp(std::bit_ceil(size.bytes) * 16, tuning::min_slab, tuning::max_slab), bytes);
    {
      const std::lock_guard blocks_lock(mutex_);
      block_bytes_in_use_ -= slab.range.bytes;
      slab.is_live_block = false;
    }
    slab.size_class = size.index;
    slab.item_bytes = size.bytes;
    slab.items = slab.range.bytes / size.bytes;
    slab.first_open_word = 0;
    slab.live_bits.assign((slab.items + 63) / 64, 0);
    slab.shard = &shard;
    lock.lock();
    slab.join_list();
  }
  Extent& slab = *list.back();
  const DeviceAddress address = slab.take_item();
  if (slab.live_items == slab.items) list.pop_back();
  shard.bytes_in_use += size.bytes;
  return address;
}

bool MemoryPool::release_item(Extent& slab, DeviceAddress address) {
  Shard& shard = *slab.shard;
  std::unique_lock lock(shard.mutex);
  const std::uint32_t item = slab.item_at(address);
  if (!slab.is_live(item) || slab.address_of_item(item) != address) return false;
  if (slab.live_items == slab.items) slab.join_list();
  slab.put_item(item);
  shard.bytes_in_use -= slab.item_bytes;
  if (slab.live_items != 0 || shard.slabs[slab.size_class].size() == 1) return true;

  slab.leave_list();
  slab.shard = nullptr;
  lock.unlock();
  lock = std::unique_lock(mutex_);
  make_idle(slab, lock);
  return true;
}

DeviceAddress MemoryPool::allocate_unpooled(std::size_t bytes) {
  auto extent = std::make_unique<Extent>();
  extent->range = {allocate_from_driver(std::clamp<std::size_t>(bytes, 1, absurd_bytes), bytes), bytes};
  const std::lock_guard lock(mutex_);
  block_bytes_in_use_ += bytes;
  return owned_.emplace(extent->range.address, std::move(extent)).first->first;
}

bool MemoryPool::release_unpooled(DeviceAddress address) {
  {
    const std::lock_guard lock(mutex_);
    const auto node = owned_.extract(address);
    if (node.empty()) return false;
    block_bytes_in_use_ -= node.mapped()->range.bytes;
  }
  backend_.release(kind_, address);
  return true;
}

std::optional<DeviceRange> MemoryPool::allocation_at(DeviceAddress address) {
  if (idle_limit_ == 0) {
    const std::lock_guard lock(mutex_);
    const auto next = owned_.upper_bound(address);
    if (next == owned_.begin()) return std::nullopt;
    const DeviceRange range = std::prev(next)->second->range;
    return address - range.address < range.bytes ? std::optional(range) : std::nullopt;
  }
  const Extent* const extent = extents_.find(address);
  if (extent == nullptr) return std::nullopt;
  if (extent->shard == nullptr) return extent->is_live_block ? std::optional(extent->range) : std::nullopt;
  const std::lock_guard lock(extent->shard->mutex);
  const std::uint32_t item = extent->item_at(address);
  if (!extent->is_live(item)) return std::nullopt;
  return DeviceRange{extent->address_of_item(item), extent->item_bytes};
}

MemoryPool::Extent& MemoryPool::take_extent(std::size_t bytes, std::size_t asked) {
  std::unique_lock lock(mutex_);
  const auto fits = [&](const Extent* idle) { return idle->range.bytes - bytes <= bytes / 4; };
  Extent* extent = nullptr;
  if (const auto found = std::find_if(idle_.rbegin(), idle_.rend(), fits); found != idle_.rend()) {
    extent = *found;
    idle_.erase(std::prev(found.base()));
    idle_bytes_ -= extent->range.bytes;
  } else {
    lock.unlock();
    auto fresh = std::make_unique<Extent>();
    extent = fresh.get();
    extent->range = {allocate_from_driver(bytes, asked), bytes};
    lock.lock();
    owned_.emplace(extent->range.address, std::move(fresh));
    extents_.assign(extent->range, extent);
  }
  extent->is_live_block = true;
  block_bytes_in_use_ += extent->range.bytes;
  return *extent;
}

void MemoryPool::make_idle(Extent& extent, std::unique_lock<Mutex>& lock) {
  if (std::exchange(extent.is_live_block, false)) block_bytes_in_use_ -= extent.range.bytes;
  // One that could never stay goes first, and so pushes no other out.
  idle_.insert(extent.range.bytes > idle_limit_ ? idle_.begin() : idle_.end(), &extent);
  idle_bytes_ += extent.range.bytes;
  if (idle_bytes_ > idle_limit_) shrink_idle(idle_limit_, lock);
}

void MemoryPool::shrink_idle(std::size_t limit, std::unique_lock<Mutex>& lock) {
  std::vector<DeviceAddress> evicted;
  while (idle_bytes_ > limit) {
    const DeviceRange range = idle_[evicted.size()]->range;
    evicted.push_back(range.address);
    idle_bytes_ -= range.bytes;
    extents_.assign(range, nullptr);
    owned_.erase(range.address);
  }
  idle_.erase(idle_.begin(), idle_.begin() + evicted.size());
  lock.unlock();
  for (const DeviceAddress address : evicted) backend_.release(kind_, address);
}

void MemoryPool::trim() {
  std::vector<Extent*> empty;
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    const std::size_t first = empty.size();
    for (const std::vector<Extent*>& list : shard.slabs)
      std::ranges::copy_if(list, std::back_inserter(empty), [](Extent* slab) { return slab->live_items == 0; });
    for (Extent* const slab : std::span(empty).subspan(first)) {
      slab->leave_list();
      slab->shard = nullptr;
    }
  }
  std::unique_lock lock(mutex_);
  for (Extent* const slab : empty) {
    idle_.push_back(slab);
    idle_bytes_ += slab->range.bytes;
  }
  shrink_idle(0, lock);
}

void MemoryPool::leave_free(std::size_t bytes) {
  std::unique_lock lock(mutex_);
  if (idle_bytes_ == 0) return;
  lock.unlock();
  if (backend_.memory_usage().free < bytes) trim();
}

std::size_t MemoryPool::bytes_in_use() {
  std::size_t bytes = 0;
  for (Shard& shard : shards_) {
    const std::lock_guard lock(shard.mutex);
    bytes += shard.bytes_in_use;
  }
  const std::lock_guard lock(mutex_);
  return bytes + block_bytes_in_use_;
}

DeviceAddress MemoryPool::allocate_from_driver(std::size_t bytes, std::size_t asked) {
  if (bytes < absurd_bytes) {
    if (const DeviceAddress address = backend_.allocate(kind_, bytes)) return address;
    trim();
    if (const DeviceAddress address = backend_.allocate(kind_, bytes)) return address;
  }
  if (kind_ == MemoryKind::pinned)
    fail<OutOfMemory>("out of pinned host memory: {} bytes asked for, {} in use", asked, bytes_in_use());
  const MemoryUsage usage = backend_.memory_usage();
  fail<OutOfMemory>("out of device memory: {} bytes asked for, {} in use by this program's offloading, {} free of {}",
                    asked, bytes_in_use(), usage.free, usage.total);
}

}  // namespace doorbell
