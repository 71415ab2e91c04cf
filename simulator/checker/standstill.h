// Finds kernels that can never end. A wave goes round in circles if it only returns to states that it has been in: the
// same registers, and no net change to memory. If all do, and none is listening to the host, nothing will break that.
#pragma once

#include <atomic>
#include <cstdint>
#include <unordered_set>
#include <vector>

#include "simulator/host.h"
#include "simulator/isa/wave.h"

namespace doorbell::sim {

/// What all teams on all GPUs are doing.
class Standstill {
 public:
  /// Something has happened that could end a wait.
  void disturb() { disturbed_.store(now(), std::memory_order_relaxed); }

 private:
  friend class Circling;

  std::atomic<uint64_t> teams_ = 0;
  std::atomic<uint64_t> circling_ = 0;
  std::atomic<uint64_t> reading_mappings_ = 0;  ///< Of those that circle.
  std::atomic<uint64_t> disturbed_ = 0;
};

/// Watches one team, now and then once it has run for long.
class Circling {
 public:
  /// Who else can change what a wave reads. Each includes those before.
  enum class Writer { kernels, copies, host };

  Circling(Standstill& all, unsigned waves);
  Circling(const Circling&) = delete;
  ~Circling();

  /// While it is, it must be told of every access.
  bool is_watching() const { return !waves_.empty(); }
  void reads(Writer writer);
  /// Counts a word into the wave's changes to memory after a store, or out of them before.
  void count(const Wave& wave, uint64_t address, uint32_t word, bool after);

  /// At the end of a wave's turn, with WorkGroup::age. Returns whether the device will never get any further.
  bool paused(const Wave& wave, unsigned age);

 private:
  struct History {
    std::unordered_set<uint64_t> states;
    uint64_t changes = 0;
  };

  void set_circling(bool circling);

  Standstill& all_;
  const unsigned wave_count_;
  std::vector<History> waves_;
  unsigned next_watch_;
  unsigned quiet_since_ = 0;
  Writer writer_ = Writer::kernels;
  bool is_circling_ = false;
};

}  // namespace doorbell::sim
