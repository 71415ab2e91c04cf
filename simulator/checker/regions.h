#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <shared_mutex>
#include <string>
#include <vector>

#include "simulator/checker/calls.h"
#include "simulator/checker/region.h"

namespace doorbell::sim {

/// A stretch of addresses that are all alike.
struct Place {
  bool holds(uint64_t address) const { return address - begin < size; }

  uint64_t begin = 0, size = 0;
  std::shared_ptr<Region> region;  ///< Null where the runtime has declared nothing.
  bool is_forbidden = false;       ///< A guard, or released memory.
  bool is_variable = false;
  bool follows_variable = false, precedes_variable = false;  ///< Only where there is no region.
};

/// The program's memory on all GPUs, whose addresses never overlap. Any thread may call any member.
class Regions final : public CheckerCalls {
 public:
  void allocate(uint64_t address, uint64_t bytes, uint64_t guard, bool is_whole, const char* site) override;
  void release(uint64_t address, const char* site) override;
  void forget(uint64_t address) override;
  void map(uint64_t address, uint64_t bytes, uint64_t host, const char* name, const char* site,
           bool is_hidden) override;
  void unmap(uint64_t address) override;

  Place find(uint64_t address) const;
  /// Changes whenever an answer of `find` may.
  uint64_t version() const { return version_.load(std::memory_order_acquire); }

  /// Why an address is forbidden, as in "write ... outside a mapped section".
  std::string offence(uint64_t address) const;
  /// A line of a report: where the address lies in its region. Empty if it has none.
  std::string locate(uint64_t address) const;
  /// The same for a host address that a kernel has used: the mapping that it belongs to, or lies just outside.
  std::string locate_on_host(uint64_t address) const;
  /// Names the mapping at an address.
  std::string describe(uint64_t address) const;

  /// Adds to `warnings`, unless there is one with this key.
  void warn(const std::string& key, const std::string& text);
  /// Changes that nobody copied back, and mappings never released. `fetched` is when the program last copied an array
  /// to the host, in the units of Region::last_changed. A program that fails is not expected to release anything.
  std::vector<std::string> warnings(uint64_t fetched, bool has_failed);

 private:
  /// Mappings of one size and name from one place are reported together.
  struct Warning {
    std::string text;
    uint64_t count = 0;
    uint64_t changed = 0;  ///< It is dropped if results were fetched after this.
  };

  Region* around(uint64_t address) const;
  void warn(const Mapping& mapping, const char* kind, const std::string& text, uint64_t changed = UINT64_MAX);
  void warn_of_changes(const Region& region);

  mutable std::shared_mutex mutex_;
  std::map<uint64_t, std::shared_ptr<Region>> regions_;  ///< By the address that follows the guard.
  std::atomic<uint64_t> version_ = 1;
  std::map<std::string, Warning> warnings_;
};

}  // namespace doorbell::sim
