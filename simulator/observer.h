#pragma once

#include <cstdint>
#include <memory>

namespace doorbell::sim {

class AddressSpace;
class Dispatch;
class WorkGroup;
struct Step;
struct Wave;

/// Watches one work-group, and is destroyed when it ends. Calls never overlap.
class GroupObserver {
 public:
  virtual ~GroupObserver() = default;

  /// Runs the steps of one block, in the simulator's place. If a Fault is thrown, `step` is the one to blame.
  virtual void run(Wave&, const Step*& step, const Step* end) = 0;
  /// The wave's turn is over.
  virtual void paused(const Wave&) = 0;
  /// Every wave of the group that has not ended has arrived.
  virtual void barrier_released() = 0;
};

/// Watches what the simulated GPUs do. Waves run in a separate loop while there is one, so having none costs nothing.
/// Calls come from all the device's threads at once.
class Observer {
 public:
  virtual ~Observer() = default;

  /// The driver handed out, or took back, a range of addresses. ROCr divides such ranges further.
  virtual void allocated(uint64_t address, uint64_t size, bool device_memory) = 0;
  virtual void freed(uint64_t address, uint64_t size) = 0;

  virtual void dispatch_began(const Dispatch&) = 0;
  /// Comes before the completion signal changes.
  virtual void dispatch_ended(const Dispatch&) = 0;
  virtual std::unique_ptr<GroupObserver> group_began(const WorkGroup&) = 0;

  /// The DMA engine is about to move or fill memory. ROCr also copies with kernels, which have no name.
  virtual void copy(const AddressSpace&, uint64_t to, uint64_t from, uint64_t size) = 0;
  virtual void fill(const AddressSpace&, uint64_t to, uint64_t size) = 0;
  /// The move is done, and nobody has been told.
  virtual void copied(const AddressSpace&, uint64_t to, uint64_t size) = 0;
};

}  // namespace doorbell::sim
