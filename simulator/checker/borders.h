#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <utility>

#include "simulator/address_space.h"
#include "simulator/checker/regions.h"

namespace doorbell::sim {

/// A code object's variables lie side by side, so an index out of range leads into a neighbour. What gives it away is
/// one instruction at work on both sides of a border. This collects the evidence of one launch, from any thread.
class Borders {
 public:
  /// An instruction, and a hash of the calls that led to it.
  struct Site {
    uint64_t pc, calls;
    auto operator<=>(const Site&) const = default;
  };

  /// Notes an access that touches the first or the last byte of a place.
  void touch(Site site, const Place& place, uint64_t address, unsigned bytes);
  void warn(const AddressSpace& memory, Regions& regions) const;

 private:
  struct Touched {
    uint64_t end = 0;
    bool is_variable = false;
    bool first = false, last = false;
    bool is_one_element = false;
  };

  std::mutex mutex_;
  std::map<std::pair<Site, uint64_t>, Touched> touched_;  ///< By where each place begins.
};

}  // namespace doorbell::sim
