#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "simulator/address_space.h"
#include "simulator/checker/races.h"
#include "simulator/host.h"

namespace doorbell::sim {

struct Mapping {
  uint64_t device, bytes, host;
  std::string name;
  const char* site;
  bool is_hidden;

  /// "the mapping of 'a', host [0x10, 0x20) (16 bytes), made by ...".
  std::string describe() const;
};

/// What is known of one byte.
enum class Byte : uint8_t {
  unwritten,
  settled,
  unread,  ///< A kernel wrote it, and nothing has read it since.
};

/// An allocation or a variable of the program's, with the history of its contents. Regions guards the fields that
/// change, other than the history.
class Region {
 public:
  enum class Kind {
    block,     ///< The runtime has not said what it holds.
    mapped,    ///< Holds one mapping, or the members of one structure.
    whole,     ///< From omp_target_alloc.
    variable,  ///< In a code object, which has initialised it.
  };

  /// A NaN as one double, and as two floats.
  static constexpr uint64_t mark = 0x7ffd'b3a6'7fe9'4c5d;

  Region(Kind kind, uint64_t address, uint64_t bytes, uint64_t guard, const char* site);

  void add(Mapping mapping);
  /// The mapping that is nearest to an address, or else the allocation.
  std::string describe(uint64_t near) const;
  /// "8 bytes into", "just past the end of" and so on, followed by `describe`.
  std::string locate(uint64_t at) const;

  /// The history reaches as far beyond the end as an access that begins in the region can.
  Byte* state(uint64_t at) const { return states_ + (at - origin_); }
  Stamp* last_write(uint64_t at) const { return writes_ + (at - origin_) / 4; }
  Stamp* last_read(uint64_t at) const { return reads_ + (at - origin_) / 4; }

  void copied_in(uint64_t at, uint64_t size);
  /// Fills what was never written with mark first, so that it is known again wherever copies take it.
  void copied_out(const AddressSpace& memory, uint64_t at, uint64_t size);
  /// Follows `copied_in`, once the bytes have arrived.
  void find_marks(const AddressSpace& memory, uint64_t at, uint64_t size) const;
  /// How much of a mapping kernels have written and nothing has read.
  uint64_t unread_bytes(const Mapping& mapping) const;

  Kind kind;
  const uint64_t address, bytes, guard;
  const char* const site;
  uint64_t begin, end;  ///< What the program may touch.
  std::vector<Mapping> mappings;
  bool is_released = false;
  const char* release_site = nullptr;

  std::atomic<bool> was_copied = false;
  std::atomic<bool> was_reused = false;    ///< A kernel has read what a kernel wrote.
  std::atomic<uint64_t> last_changed = 0;  ///< The Launch::first_team of the latest kernel to write it.

 private:
  const Mapping* nearest(uint64_t at) const;

  const uint64_t origin_;
  std::vector<uint64_t> small_history_;
  Pages large_history_;
  Stamp *writes_, *reads_;
  Byte* states_;
};

/// Sets what many threads set, without taking its cache line from them each time.
template <class T>
void raise(std::atomic<T>& level, T value) {
  if (level.load(std::memory_order_relaxed) < value) level.store(value, std::memory_order_relaxed);
}

}  // namespace doorbell::sim
