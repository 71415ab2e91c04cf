#pragma once

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

struct kfd_event_data;

namespace doorbell::sim {

struct Fault;

/// The driver's events, by which the device wakes the host's threads.
class Events {
 public:
  /// Nothing once the page of mailboxes is full.
  std::optional<uint32_t> create(uint32_t type, bool auto_reset);
  bool destroy(uint32_t id);
  bool set(uint32_t id);
  bool reset(uint32_t id);

  void report_memory_fault(uint32_t gpu_id, const Fault& fault);

  /// Returns one of the driver's KFD_IOC_WAIT_RESULT values. It may time out early.
  uint32_t wait(std::span<kfd_event_data> events, bool for_all, uint32_t milliseconds);

 private:
  struct Waiter;

  struct Event {
    uint32_t type;
    bool auto_reset;
    bool signalled = false;
  };

  struct MemoryFault {
    uint32_t gpu_id = 0;
    uint64_t address = 0;
    bool read_only = false;
  };

  void signal(uint32_t id, Event& event);

  std::mutex mutex_;
  std::unordered_map<uint32_t, Event> events_;
  std::vector<uint32_t> free_mailboxes_;
  uint32_t next_mailbox_ = 1;
  uint32_t next_other_ = 1U << 31;
  std::vector<Waiter*> waiters_;
  MemoryFault fault_;
};

}  // namespace doorbell::sim
