#pragma once

#include <hsa/amd_hsa_signal.h>

#include <array>
#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/core/queue.h"
#include "plugin/hsa/faults.h"

namespace doorbell::hsa {

/// One queue's tickets, each with a signal from a fixed ring that falls from one to zero when the ticket is reached.
/// A signal apiece, and not one counter, because barrier packets and the copy engine can only wait for zero.
///
/// `open`, `close` and `last` belong to the queue's submitter. The rest may be called from any thread.
class Timeline {
 public:
  static constexpr std::size_t slots = 256;

  /// What a ticket does, for the report of a fault.
  struct Work {
    const Function* kernel = nullptr;  ///< Null for a copy.

    std::string text() const { return kernel != nullptr ? as_suspect(*kernel) : "a copy"; }
  };

  Timeline(unsigned number, Timelines& timelines, const Faults& faults);
  Timeline(const Timeline&) = delete;
  ~Timeline();

  Ticket last() const { return last_.load(std::memory_order_relaxed); }

  /// Waits until the next ticket's slot is free, and returns its signal.
  hsa_signal_t open(Work work) {
    faults_.check();
    const Ticket ticket = last() + 1;
    Slot& slot = slot_of(ticket);
    if (ticket > slots) [[likely]] {
      // The slot's former ticket is not enough: the one after it may be waiting on its signal.
      if (!reached(ticket - slots + 1)) [[unlikely]]
        wait(ticket - slots + 1);
      // Sequentially consistent with `lend`: either the borrower sees the ticket retired, or this sees the borrower.
      retired_.store(ticket - slots);
      if (slot.borrowers.load() != 0) [[unlikely]]
        replace_lent_signal(slot);
    }
    slot.work = work;
    const hsa_signal_t signal = slot.signal.load(std::memory_order_relaxed);
    value_of(signal).store(1, std::memory_order_release);
    return signal;
  }

  /// Issues the ticket that `open` made ready. Without this, the next `open` takes the same one.
  Ticket close() noexcept {
    const Ticket ticket = last() + 1;
    last_.store(ticket, std::memory_order_release);
    return ticket;
  }

  /// Work that was in flight at a fault may still signal, but its results mean nothing.
  bool reached(Ticket ticket) const {
    return (value_of(signal_of(ticket)).load(std::memory_order_acquire) == 0 && !faults_.any()) ||
           ticket <= retired_.load();
  }

  void sleep(Ticket ticket, std::chrono::nanoseconds limit) const;
  void wait(Ticket ticket) const;

  /// Meaningful until `slots` more tickets have been issued.
  hsa_signal_t signal_of(Ticket ticket) const { return slot_of(ticket).signal.load(std::memory_order_acquire); }
  /// A signal for another queue to wait on, which stays at zero until that queue has reached `until`. Nothing if
  /// `ticket` is reached already.
  std::optional<hsa_signal_t> lend(Ticket ticket, unsigned borrower, Ticket until);

  /// The oldest work that is not complete, for a message.
  std::optional<Work> running() const;

 private:
  using Loans = std::array<Ticket, max_queues>;

  struct Slot {
    std::atomic<hsa_signal_t> signal;
    std::atomic<std::uint32_t> borrowers = 0;  ///< A bit per queue.
    Work work;
  };

  struct Spare {
    hsa_signal_t signal;
    Loans loans;
  };

  /// A signal's layout is ABI, which device code relies on too. This spares a call on every look.
  static std::atomic_ref<std::int64_t> value_of(hsa_signal_t signal) {
    return std::atomic_ref(const_cast<std::int64_t&>(pointer_to<amd_signal_t>(signal.handle)->value));
  }

  Slot& slot_of(Ticket ticket) { return slots_[ticket % slots]; }
  const Slot& slot_of(Ticket ticket) const { return slots_[ticket % slots]; }
  hsa_signal_t create_signal();
  void replace_lent_signal(Slot& slot);
  bool are_over(const Loans& loans) const;

  unsigned number_;
  Timelines& timelines_;
  const Faults& faults_;

  std::atomic<Ticket> last_ = 0;
  std::atomic<Ticket> retired_ = 0;  ///< Reached, and its slot may have been taken again.
  std::array<Slot, slots> slots_;
  std::array<std::array<std::atomic<Ticket>, max_queues>, slots> loans_{};
  std::vector<Spare> spares_;
  std::vector<OwnedSignal> signals_;
};

}  // namespace doorbell::hsa
