// Finds out whether anything depends on memory that was never written, by trying it. A wave that reads such memory
// gets zeros, and from then on has a twin that got a pattern instead. Whatever differs between the two depends on it.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

#include "simulator/checker/races.h"
#include "simulator/isa/memory.h"
#include "simulator/isa/wave.h"

namespace doorbell::sim {

/// A read of memory that was never written, or one that is a race if its value is used.
struct BadRead {
  uint64_t pc = 0, address = 0;
  bool is_stray = false;  ///< It is the part of a wide load that lies outside its region.
  const Step* racing = nullptr;
  Stamp write{};  ///< What `racing` races with.
};

/// The bytes of a team's stacks, LDS and heap that would be different if its twins had stored them.
using TwinMemory = std::unordered_map<uint64_t, uint8_t>;

class Twin {
 public:
  static constexpr unsigned agreed = max_lanes;

  explicit Twin(const Wave& real) : wave_(real) {}

  /// Runs a step that touches no memory on both waves. Returns a lane in which they part ways, or agreed.
  unsigned compute(Wave& real, const Step& step);
  /// A lane in which the twin would access another address, or agreed.
  unsigned compare_addresses(const Step& step, const Access& real) const;

  /// Takes over what the real wave has just loaded.
  void copy_result(const Wave& real, const Step& step, const Access& access);
  /// Makes one word of a load's result unwritten.
  void poison(Wave& real, const Step& step, unsigned lane, unsigned word, const BadRead& read);
  /// Gives the twin another value than the one that a lane has loaded.
  void vary(const Step& step, unsigned lane, const BadRead& read);
  void replace_loaded_byte(const Step& step, unsigned lane, unsigned byte, uint8_t value);

  /// What one byte of a store's data is.
  enum class Datum { same, unwritten, computed };
  Datum classify(const Wave& real, const Step& step, unsigned lane, unsigned byte) const;
  uint8_t stored_byte(const Step& step, unsigned lane, unsigned byte) const {
    return stored_byte(wave_, step, lane, byte);
  }
  static uint8_t stored_byte(const Wave& wave, const Step& step, unsigned lane, unsigned byte);

  std::array<BadRead, max_lanes> last_reads;

 private:
  void mark_sum(const Wave& real, const Step& step);

  Wave wave_;
};

}  // namespace doorbell::sim
