#include "simulator/address_space.h"

#include <fmt/core.h>

#include "simulator/fault.h"

namespace doorbell::sim {

void AddressSpace::map(uint64_t address, uint64_t size, std::byte* host, bool writable) {
  const uint64_t uses = static_cast<uint64_t>(Use::read) | (writable ? static_cast<uint64_t>(Use::write) : 0);
  fill(address, size, (reinterpret_cast<uint64_t>(host) - address) | 4 * mappings_++ % kPageSize | uses);
}

void AddressSpace::unmap(uint64_t address, uint64_t size) { fill(address, size, 0); }

void AddressSpace::fill(uint64_t address, uint64_t size, uint64_t entry) {
  const std::lock_guard lock(mutex_);
  for (uint64_t page = address; page < address + size; page += kPageSize) {
    std::atomic<Entry*>& table = directory()[page / kTableSpan];
    if (!table) table = reinterpret_cast<Entry*>(tables_.emplace_back(kTableEntries * sizeof(Entry)).data());
    table.load()[page / kPageSize % kTableEntries].store(entry, std::memory_order_relaxed);
  }
}

std::byte* AddressSpace::range(uint64_t address, uint64_t size, Use use) const {
  const uint64_t first = entry(address);
  for (uint64_t next = address; next - address < size; next = (next & -kPageSize) + kPageSize) {
    const uint64_t page = entry(next);
    if (page == first && (page & static_cast<uint64_t>(use))) continue;
    const bool read_only = use == Use::write && page != 0 && !(page & static_cast<uint64_t>(use));
    throw Fault(read_only ? Fault::Kind::read_only : Fault::Kind::unmapped,
                fmt::format("{} {} address {:#x}", use == Use::read ? "read from" : "write to",
                            read_only ? "read-only" : "unmapped", next),
                next);
  }
  return reinterpret_cast<std::byte*>(address + (first & -kPageSize));
}

}  // namespace doorbell::sim
