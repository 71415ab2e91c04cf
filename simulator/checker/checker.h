#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <unordered_map>

#include "simulator/checker/code_facts.h"
#include "simulator/checker/launch.h"
#include "simulator/checker/regions.h"
#include "simulator/checker/standstill.h"
#include "simulator/observer.h"

namespace doorbell::sim {

/// Stops the program at its first mistake on a simulated GPU.
class Checker final : public Observer {
 public:
  /// Null unless DOORBELL_CHECK asks for it. Never destroyed.
  static Checker* instance();

  void allocated(uint64_t address, uint64_t size, bool device_memory) override;
  void freed(uint64_t address, uint64_t size) override;
  void dispatch_began(const Dispatch& dispatch) override;
  void dispatch_ended(const Dispatch& dispatch) override;
  std::unique_ptr<GroupObserver> group_began(const WorkGroup& group) override;
  void copy(const AddressSpace& memory, uint64_t to, uint64_t from, uint64_t size) override;
  void copied(const AddressSpace& memory, uint64_t to, uint64_t size) override;
  void fill(const AddressSpace& memory, uint64_t to, uint64_t size) override;

  bool is_device_memory(uint64_t address);
  /// One side of a copy, by the DMA engine or by a kernel that does its work. `place` is where it starts.
  void check_copy(const AddressSpace& memory, const Place& place, uint64_t address, uint64_t size, bool writes);
  void warn();

  /// Held from the check of a store to its end, so that a second store of the same value finds that value there.
  std::mutex& store_lock(uint64_t address) { return store_locks_[address / 8 % store_locks_.size()].mutex; }

  Regions regions;
  Standstill standstill;
  CodeFacts facts;

 private:
  Checker();
  ~Checker() override;

  std::array<PaddedMutex, 509> store_locks_;
  std::mutex mutex_;
  std::map<uint64_t, uint64_t> device_memory_;  ///< From the end of each range to its start.
  std::map<uint64_t, bool> copy_kernels_;       ///< By descriptor, for each kernel seen.
  std::unordered_map<const Dispatch*, std::shared_ptr<Launch>> launches_;
  std::atomic<uint64_t> next_team_ = 1;
  std::atomic<uint64_t> fetched_ = 0;  ///< What `next_team_` was at the latest copy from an array.
};

}  // namespace doorbell::sim
