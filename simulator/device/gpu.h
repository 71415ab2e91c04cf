#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <vector>

#include "simulator/address_space.h"
#include "simulator/device/events.h"
#include "simulator/isa/code_cache.h"
#include "simulator/observer.h"
#include "simulator/target.h"

namespace doorbell::sim {

/// A wave together with the private memory that it keeps from one kernel to the next.
struct WaveSlot {
  Wave wave;
  Pages scratch;
};

/// One simulated GPU.
struct Gpu {
  static constexpr uint64_t memory_bytes = 16ULL << 30;
  static constexpr uint32_t lds_bytes = 64 << 10;
  static constexpr uint32_t most_private_bytes = 256 << 10;  ///< The most for one lane.
  static constexpr uint32_t largest_group = 1024;

  /// Enough for runtimes to give each of the host's cores a team, and no more, since each team costs time.
  static unsigned compute_units();

  Gpu(const Target& target, unsigned index, Events& events, Observer* observer)
      : target(target), index(index), events(events), observer(observer) {}

  /// As the driver names it. Zero is the CPU.
  static uint32_t id_of(unsigned index) { return 0x1000 + index; }
  uint32_t id() const { return id_of(index); }

  /// Opens the disassembler. Called by the thread that creates a queue.
  void prepare();
  std::shared_ptr<CodeCache> code();
  /// Kernels that are running keep what they have decoded.
  void invalidate_code();

  std::unique_ptr<WaveSlot> take_wave(uint32_t private_bytes, unsigned wave_size);
  void return_wave(std::unique_ptr<WaveSlot> slot);

  /// Prints a message about this GPU.
  void say(std::string_view message) const;

  const Target& target;
  const unsigned index;
  Events& events;
  Observer* const observer;
  AddressSpace memory;

 private:
  std::mutex mutex_;
  std::unique_ptr<Disassembler> disassembler_;
  std::shared_ptr<CodeCache> code_;
  std::vector<std::unique_ptr<WaveSlot>> spare_waves_;
};

}  // namespace doorbell::sim
