#pragma once

#include <cstdint>

namespace doorbell::sim {

class Dispatch;
class WorkGroup;
struct Access;
struct Gpu;
struct Step;
struct Wave;

/// Watches what the simulated GPUs do. Waves run in a separate loop while there is one, so having none costs nothing.
/// Calls come from all the device's threads at once, but those about one work-group never overlap.
/// Throwing a Fault from `step`, `access` or `copy` stops the device as any other fault does.
class Observer {
 public:
  virtual ~Observer() = default;

  /// The driver handed out, or took back, a range of addresses. ROCr divides such ranges further.
  virtual void allocated(uint64_t /*address*/, uint64_t /*size*/, bool /*device_memory*/) {}
  virtual void freed(uint64_t /*address*/, uint64_t /*size*/) {}

  virtual void dispatch_began(const Dispatch&) {}
  /// Comes before the completion signal changes.
  virtual void dispatch_ended(const Dispatch&) {}

  virtual void group_began(const WorkGroup&) {}
  /// Every wave of the group that has not ended has arrived.
  virtual void barrier_released(const WorkGroup&) {}
  virtual void group_ended(const WorkGroup&) {}

  /// Comes before each step. Step::semantics says what kind it is, and the types of its operands.
  virtual void step(Wave&, const Step&) {}
  /// Comes after `step` and before the memory is touched, for each load, store and atomic operation.
  virtual void access(Wave&, const Step&, const Access&) {}

  /// The DMA engine is about to move or fill memory. ROCr also copies with kernels, which have no name.
  virtual void copy(const Gpu&, uint64_t /*to*/, uint64_t /*from*/, uint64_t /*size*/) {}
  virtual void fill(const Gpu&, uint64_t /*to*/, uint64_t /*size*/) {}
};

}  // namespace doorbell::sim
