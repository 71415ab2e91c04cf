#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <vector>

#include "simulator/host.h"

namespace doorbell::sim {

inline constexpr uint64_t page_size = 4096;

/// Flat addresses in these two windows of 4 GiB lead to the work-group's LDS and to the lane's private memory.
inline constexpr uint64_t local_aperture = 1ULL << 48;
inline constexpr uint64_t private_aperture = 2ULL << 48;

enum class Use : uint64_t { read = 1, write = 2 };

/// One GPU's page table. Look-ups take no lock.
class AddressSpace {
 public:
  /// All three of `address`, `size` and `host` are multiples of the page size.
  void map(uint64_t address, uint64_t size, std::byte* host, bool writable, bool hidden = false);
  void unmap(uint64_t address, uint64_t size);

  /// Lets the GPU use the program's own memory at the same addresses, wherever nothing is mapped yet. Returns whether
  /// the program has all of those pages.
  bool adopt(uint64_t address, uint64_t size);
  /// With XNACK, the GPU adopts each page as it first touches it.
  void set_adopting(bool adopting) { adopting_ = adopting; }
  bool is_adopting() const { return adopting_; }

  /// Where the host keeps a range, or null unless it lies in one mapping that allows the use.
  std::byte* find(uint64_t address, uint64_t size, Use use) const {
    const uint64_t first = entry(address);
    if (!(first & static_cast<uint64_t>(use))) [[unlikely]]
      return nullptr;
    if (address % page_size + size > page_size && entry(address + size - 1) != first) [[unlikely]]
      return nullptr;
    return host_address(address, first);
  }

  /// Whether only the simulator's own threads can reach a page.
  bool is_hidden(uint64_t address) const { return entry(address) & hidden_bit; }

  /// The same as `find` for a range that may span mappings, which faults if it is not there.
  std::byte* range(uint64_t address, uint64_t size, Use use);

  template <class T>
  T& at(uint64_t address, Use use = Use::write) {
    return *reinterpret_cast<T*>(range(address, sizeof(T), use));
  }

 private:
  /// The distance from the GPU's page to the host's. The two lowest bits hold the permitted uses, and hidden_bit
  /// follows. The other spare ones number the mapping, so that a range is whole if the entries at its ends are equal.
  using Entry = std::atomic<uint64_t>;
  static constexpr uint64_t hidden_bit = 4;
  static constexpr uint64_t table_entries = 1 << 18;
  static constexpr uint64_t table_span = table_entries * page_size;

  static constexpr uint64_t address_bits = (1ULL << 48) - 1;

  static std::byte* host_address(uint64_t address, uint64_t entry) {
    return reinterpret_cast<std::byte*>((address + (entry & -page_size)) & address_bits);
  }

  std::atomic<Entry*>* directory() const { return reinterpret_cast<std::atomic<Entry*>*>(directory_.data()); }

  uint64_t entry(uint64_t address) const {
    if (address >= table_entries * table_span) [[unlikely]]
      return 0;
    const Entry* table = directory()[address / table_span].load(std::memory_order_acquire);
    return table ? table[address / page_size % table_entries].load(std::memory_order_relaxed) : 0;
  }

  void fill(uint64_t address, uint64_t size, uint64_t entry);

  Pages directory_{table_entries * sizeof(Entry*)};
  std::atomic<bool> adopting_ = false;
  std::atomic<uint64_t> mappings_ = 0;
  std::mutex mutex_;
  std::vector<Pages> tables_;
};

}  // namespace doorbell::sim
