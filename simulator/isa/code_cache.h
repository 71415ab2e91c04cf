#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "simulator/address_space.h"
#include "simulator/isa/disassembler.h"
#include "simulator/isa/wave.h"

namespace doorbell::sim {

/// Instructions that run one after the other, up to the first that may go elsewhere.
struct Block {
  uint64_t key = 0;
  uint64_t end = 0;  ///< The address that follows.
  uint32_t instructions = 0;
  std::vector<Step> steps;
};

/// Decodes a GPU's code as it is first reached. Like an instruction cache, it does not notice when the code changes.
class CodeCache {
 public:
  CodeCache(const Target& target, AddressSpace& memory, const Disassembler& disassembler)
      : target_(target), memory_(memory), disassembler_(disassembler) {}

  /// The block that the wave runs next. It lives as long as the cache.
  const Block& next(const Wave& wave) {
    const uint64_t key = wave.pc ^ uint64_t { wave.mode.fields } << 48 ^ (wave.all_lanes & 1ULL << 63);
    std::atomic<const Block*>& recent = recent_[wave.pc / 4 % recent_.size()];
    const Block* block = recent.load(std::memory_order_acquire);
    if (!block || block->key != key) [[unlikely]]
      recent.store(block = &find(key, wave), std::memory_order_release);
    return *block;
  }

  /// The instruction at `pc`, for a message.
  std::string text(uint64_t pc, unsigned wave_size) const;

 private:
  const Block& find(uint64_t key, const Wave& wave);
  Block decode(const Wave& wave) const;
  std::span<const std::byte> fetch(uint64_t pc) const;

  const Target& target_;
  AddressSpace& memory_;
  const Disassembler& disassembler_;
  std::array<std::atomic<const Block*>, 1 << 14> recent_{};
  std::mutex mutex_;
  std::unordered_map<uint64_t, Block> blocks_;
};

}  // namespace doorbell::sim
