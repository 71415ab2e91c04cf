#include "simulator/device/gpu.h"

#include <fmt/core.h>

#include <algorithm>

namespace doorbell::sim {
namespace {

/// GCC 12 keeps one stack for the whole wave in scratch memory, and never checks it. On hardware a deep one runs on
/// into the memory of waves that are absent, and programs rely on that.
constexpr uint64_t least_scratch = 1 << 20;

}  // namespace

unsigned Gpu::compute_units() {
  static const unsigned count = std::min((host_cores() + 3) / 4 * 4, 128U);
  return count;
}

void Gpu::prepare() {
  const std::lock_guard lock(mutex_);
  if (!disassembler_) disassembler_ = std::make_unique<Disassembler>(target);
}

std::shared_ptr<CodeCache> Gpu::code() {
  const std::lock_guard lock(mutex_);
  if (!code_) code_ = std::make_shared<CodeCache>(target, memory, *disassembler_);
  return code_;
}

void Gpu::invalidate_code() {
  const std::lock_guard lock(mutex_);
  code_.reset();
}

std::unique_ptr<WaveSlot> Gpu::take_wave(uint32_t private_bytes, unsigned wave_size) {
  std::unique_ptr<WaveSlot> slot;
  if (const std::lock_guard lock(mutex_); !spare_waves_.empty()) {
    slot = std::move(spare_waves_.back());
    spare_waves_.pop_back();
  }
  // Not value-initialised, so that registers take no memory until they are used.
  if (!slot) slot = std::make_unique_for_overwrite<WaveSlot>();

  // An odd number of cache lines keeps the lanes' stacks from competing for the same few places in the host's cache.
  const uint32_t per_lane = private_bytes ? ((private_bytes + 63) / 64 | 1) * 64 : 0;
  const uint64_t needed = uint64_t{per_lane} * wave_size;
  if (needed > 0 && needed + page_size > slot->scratch.size()) {
    memory.unmap(reinterpret_cast<uint64_t>(slot->scratch.data()), slot->scratch.size());
    const uint64_t size = std::max(least_scratch, (needed + page_size - 1) & -page_size);
    slot->scratch = Pages(size + page_size);  // The last page stays unmapped, to catch an overflow.
    memory.map(reinterpret_cast<uint64_t>(slot->scratch.data()), size, slot->scratch.data(), true);
  }
  Wave& wave = slot->wave;
  wave.all_lanes = wave_size == 32 ? UINT32_MAX : UINT64_MAX;
  wave.memory = &memory;
  wave.scratch = slot->scratch.data();
  wave.scratch_per_lane = per_lane;
  wave.real_time_hertz = target.real_time_hertz();
  return slot;
}

void Gpu::return_wave(std::unique_ptr<WaveSlot> slot) {
  const std::lock_guard lock(mutex_);
  spare_waves_.push_back(std::move(slot));
}

void Gpu::say(std::string_view message) const {
  sim::say(fmt::format("simulated GPU {} ({}): {}", index, target.name, message));
}

}  // namespace doorbell::sim
