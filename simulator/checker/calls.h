// What a runtime may tell the checker. Without it, the checker knows memory only by the page.
#pragma once

#include <cstdint>

namespace doorbell::sim {

/// Addresses are the device's. A `site` names a place in the program, or is null, and lasts as long as the process.
/// Calls about an address that the checker does not know are ignored.
class CheckerCalls {
 public:
  /// `guard` bytes on either side are never to be touched. Unless the program may use the allocation as a whole, the
  /// first mappings in it narrow it to their own extent.
  virtual void allocate(uint64_t address, uint64_t bytes, uint64_t guard, bool is_whole, const char* site) = 0;
  /// Nothing that is still to run may touch the allocation.
  virtual void release(uint64_t address, const char* site) = 0;
  /// The allocation and its guards are the runtime's, to use as it likes.
  virtual void forget(uint64_t address) = 0;

  /// A mapping outside every allocation is a variable of the code object. A hidden one is the compiler's own doing.
  virtual void map(uint64_t address, uint64_t bytes, uint64_t host, const char* name, const char* site,
                   bool is_hidden) = 0;
  /// Copies from the mapping may still follow.
  virtual void unmap(uint64_t address) = 0;

 protected:
  ~CheckerCalls() = default;
};

}  // namespace doorbell::sim

/// To be looked up with dlsym. Null unless checking was asked for.
extern "C" [[gnu::visibility("default")]] doorbell::sim::CheckerCalls* doorbell_sim_checker();
