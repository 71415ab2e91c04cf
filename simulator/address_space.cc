#include "simulator/address_space.h"

#include <fmt/core.h>
#include <sys/mman.h>

#include "simulator/fault.h"

namespace doorbell::sim {

void AddressSpace::map(uint64_t address, uint64_t size, std::byte* host, bool writable, bool hidden) {
  const uint64_t uses = static_cast<uint64_t>(Use::read) | (writable ? static_cast<uint64_t>(Use::write) : 0);
  const uint64_t distance = (reinterpret_cast<uint64_t>(host) - address) & address_bits,
                 number = 2 * hidden_bit * mappings_++;
  fill(address, size, number / page_size << 48 | distance | number % page_size | (hidden ? hidden_bit : 0) | uses);
}

void AddressSpace::unmap(uint64_t address, uint64_t size) { fill(address, size, 0); }

void AddressSpace::fill(uint64_t address, uint64_t size, uint64_t entry) {
  const std::lock_guard lock(mutex_);
  for (uint64_t page = address; page < address + size; page += page_size) {
    std::atomic<Entry*>& table = directory()[page / table_span];
    if (!table) table = reinterpret_cast<Entry*>(tables_.emplace_back(table_entries * sizeof(Entry)).data());
    table.load()[page / page_size % table_entries].store(entry, std::memory_order_relaxed);
  }
}

bool AddressSpace::adopt(uint64_t address, uint64_t size) {
  if (address > address_bits || size > address_bits - address) return false;
  const uint64_t end = address + size;
  for (uint64_t start = address & -page_size, next; start < end; start = next + page_size) {
    for (next = start; next < end && !entry(next);) next += page_size;
    if (next == start) continue;
    // Only a page fault tells what the program may do with a page, so one is provoked on the first.
    auto* const host = reinterpret_cast<std::byte*>(start);
    const bool writable = madvise(host, page_size, MADV_POPULATE_WRITE) == 0;
    if (!writable && madvise(host, page_size, MADV_POPULATE_READ) != 0) return false;
    if (msync(host, next - start, MS_ASYNC) != 0) return false;
    map(start, next - start, host, writable);
  }
  return true;
}

std::byte* AddressSpace::range(uint64_t address, uint64_t size, Use use) {
  if (std::byte* host = find(address, size, use)) return host;
  for (uint64_t next = address; next - address < size; next = (next & -page_size) + page_size) {
    if (adopting_) adopt(next, 1);
    const uint64_t page = entry(next);
    const bool allowed = page & static_cast<uint64_t>(use), read_only = page != 0 && !allowed;
    if (allowed && host_address(address, page) == host_address(address, entry(address))) continue;
    throw Fault(read_only ? Fault::Kind::read_only : Fault::Kind::unmapped,
                fmt::format("{} {} address {:#x}", use == Use::read ? "read from" : "write to",
                            read_only ? "read-only" : "unmapped", next),
                next);
  }
  return host_address(address, entry(address));
}

}  // namespace doorbell::sim
