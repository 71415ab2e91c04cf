#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <utility>

#include "simulator/address_space.h"
#include "simulator/checker/code_facts.h"
#include "simulator/checker/regions.h"

namespace doorbell::sim {

/// A code object's variables lie side by side, so an index out of range leads into a neighbour. What gives it away is
/// one access of the source at work on both sides of a border. This collects the evidence of one launch, from any
/// thread.
class Borders {
 public:
  struct Touch {
    bool operator==(const Touch&) const = default;

    uint64_t pc, address;
    uint64_t context;  ///< A hash of the kind of access, and of the calls that led to it.
  };

  /// Notes an access that touches the first or the last byte of a place.
  void note(const Touch& touch, const Place& place, unsigned bytes);
  void warn(const AddressSpace& memory, CodeFacts& facts, Regions& regions) const;

 private:
  struct Touched {
    uint64_t end = 0;
    bool is_variable = false;
    bool is_one_element = false;
    std::set<uint64_t> first, last;  ///< The instructions at either end.
  };

  std::mutex mutex_;
  std::map<std::pair<uint64_t, uint64_t>, Touched> touched_;  ///< By context, and by where the place begins.
};

}  // namespace doorbell::sim
