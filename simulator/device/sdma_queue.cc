#include "simulator/device/sdma_queue.h"

#include <fmt/core.h>

#include <cstring>

namespace doorbell::sim {
namespace {

enum Opcode : uint8_t {
  sdma_nop = 0,
  sdma_copy = 1,
  sdma_fence = 5,
  sdma_trap = 6,
  sdma_poll = 8,
  sdma_atomic = 10,
  sdma_fill = 11,
  sdma_timestamp = 13,
  sdma_cache_control = 17,
};

constexpr unsigned linear_copy = 0, box_copy = 4;
constexpr unsigned atomic_add_64 = 47;

uint64_t pair(const uint32_t* words) { return uint64_t{words[1]} << 32 | words[0]; }

uint64_t field(uint32_t word, unsigned offset, unsigned width) { return word >> offset & ((1ULL << width) - 1); }

}  // namespace

bool SdmaQueue::advance(uint64_t end) {
  const uint64_t first = read_index_;
  uint64_t next = first;
  // ROCr pads the ring so that no packet wraps around.
  while (next < end) {
    const unsigned words = execute(reinterpret_cast<const uint32_t*>(packets_ + next % ring_.bytes));
    if (words == 0) break;
    read_index_ = next += 4 * words;
  }
  return next != first;
}

unsigned SdmaQueue::execute(const uint32_t* packet) {
  const unsigned opcode = field(packet[0], 0, 8), variant = field(packet[0], 8, 8);
  AddressSpace& memory = gpu_.memory;
  switch (opcode) {
    case sdma_nop: return 1 + field(packet[0], 16, 14);
    case sdma_copy:
      if (variant == linear_copy) return copy(pair(packet + 5), pair(packet + 3), field(packet[1], 0, 30) + 1), 7;
      if (variant == box_copy) return copy_box(packet), 13;
      break;
    case sdma_fence: std::atomic_ref(memory.at<uint32_t>(pair(packet + 1))) = packet[3]; return 4;
    case sdma_trap: gpu_.events.set(field(packet[1], 0, 28)); return 2;
    case sdma_poll: return has_arrived(packet) ? 6 : 0;
    case sdma_atomic:
      if (field(packet[0], 25, 7) != atomic_add_64) break;
      std::atomic_ref(memory.at<uint64_t>(pair(packet + 1))) += pair(packet + 3);
      return 8;
    case sdma_fill: fill(packet); return 5;
    case sdma_timestamp: memory.at<uint64_t>(pair(packet + 1)) = now(); return 3;
    case sdma_cache_control: return 5;
    default: break;
  }
  throw Fault(Fault::Kind::packet, fmt::format("unknown DMA packet {:#010x}", packet[0]));
}

bool SdmaQueue::has_arrived(const uint32_t* packet) const {
  // The form that polls a register flushes a cache.
  if (!field(packet[0], 31, 1)) return true;
  const uint32_t value = std::atomic_ref(gpu_.memory.at<uint32_t>(pair(packet + 1), Use::read)) & packet[4];
  const uint32_t wanted = packet[3];
  const bool outcomes[8] = {
      true, value < wanted, value <= wanted, value == wanted, value != wanted, value >= wanted, value > wanted, true};
  return outcomes[field(packet[0], 28, 3)];
}

void SdmaQueue::copy(uint64_t to, uint64_t from, uint64_t size) const {
  try {
    if (gpu_.observer) gpu_.observer->copy(gpu_.memory, to, from, size);
    std::memmove(gpu_.memory.range(to, size, Use::write), gpu_.memory.range(from, size, Use::read), size);
    if (gpu_.observer) gpu_.observer->copied(gpu_.memory, to, size);
  } catch (const Fault& fault) {
    throw Fault(fault.kind, fmt::format("{} in a copy of {} bytes from {:#x} to {:#x}", fault.what(), size, from, to),
                fault.address);
  }
}

void SdmaQueue::copy_box(const uint32_t* packet) const {
  const bool wider = gpu_.target.generation() >= 12;
  const unsigned xy_bits = wider ? 16 : 14, z_bits = wider ? 14 : 11, pitch_bits = wider ? 16 : 19;
  const uint64_t element = 1 << field(packet[0], 29, 3);
  const auto row = [&](const uint32_t* side, uint64_t y, uint64_t z) {
    const uint64_t pitch = field(side[3], 32 - pitch_bits, pitch_bits) + 1, slice = uint64_t{side[4]} + 1;
    return pair(side) + element * (field(side[2], 0, xy_bits) + (field(side[2], 16, xy_bits) + y) * pitch +
                                   (field(side[3], 0, z_bits) + z) * slice);
  };
  for (uint64_t z = 0; z <= field(packet[12], 0, z_bits); ++z)
    for (uint64_t y = 0; y <= field(packet[11], 16, xy_bits); ++y)
      copy(row(packet + 6, y, z), row(packet + 1, y, z), (field(packet[11], 0, xy_bits) + 1) * element);
}

void SdmaQueue::fill(const uint32_t* packet) const {
  const uint64_t element = 1 << field(packet[0], 30, 2), to = pair(packet + 1);
  const uint64_t size = (field(packet[4], 0, 30) & -element) + element;
  if (gpu_.observer) gpu_.observer->fill(gpu_.memory, to, size);
  std::byte* host = gpu_.memory.range(to, size, Use::write);
  for (uint64_t at = 0; at < size; ++at) host[at] = static_cast<std::byte>(packet[3] >> at % element % 4 * 8);
}

}  // namespace doorbell::sim
