#include "plugin/hsa/timeline.h"

#include <algorithm>
#include <thread>

#include "plugin/core/error.h"

namespace doorbell::hsa {
namespace {

using namespace std::chrono_literals;

constexpr std::chrono::nanoseconds longest_sleep = 1ms;
constexpr std::chrono::nanoseconds sleep_for_room = 100us;

}  // namespace

Timeline::Timeline(unsigned number, Timelines& timelines, const Faults& faults)
    : number_(number), timelines_(timelines), faults_(faults) {
  signals_.reserve(slots);
  for (Slot& slot : slots_) slot.signal = create_signal();
  timelines_.at(number_) = this;
}

Timeline::~Timeline() { timelines_[number_] = nullptr; }

hsa_signal_t Timeline::create_signal() {
  OwnedSignal signal;
  // The host only reads it. Such a signal takes none of the driver's few events, and its fall raises no interrupt.
  api().amd_signal_create(0, 0, nullptr, HSA_AMD_SIGNAL_AMD_GPU_ONLY, signal.out());
  return signals_.emplace_back(std::move(signal)).get();
}

/// Not ROCr's wait, which spins for 200 us at every call and through any remainder of a millisecond. Kernels need their
/// output served more often than would make that a sleep.
void Timeline::sleep(Ticket ticket, std::chrono::nanoseconds limit) const {
  if (limit > 0ns && !reached(ticket) && !faults_.any()) std::this_thread::sleep_for(std::min(limit, longest_sleep));
  faults_.check();
}

void Timeline::wait(Ticket ticket) const {
  while (!reached(ticket)) sleep(ticket, sleep_for_room);
}

std::optional<hsa_signal_t> Timeline::lend(Ticket ticket, unsigned borrower, Ticket until) {
  if (reached(ticket)) return std::nullopt;
  loans_[ticket % slots][borrower].store(until, std::memory_order_relaxed);
  slot_of(ticket).borrowers.fetch_or(1U << borrower);
  const hsa_signal_t signal = signal_of(ticket);
  return reached(ticket) ? std::nullopt : std::optional(signal);
}

bool Timeline::are_over(const Loans& loans) const {
  for (unsigned number = 0; number < max_queues; ++number) {
    const Timeline* borrower = timelines_[number];
    if (borrower == nullptr) continue;
    if (loans[number] > borrower->last_.load(std::memory_order_acquire) || !borrower->reached(loans[number]))
      return false;
  }
  return true;
}

/// Raising a lent signal would make its borrower wait for the wrong ticket, and waiting for the borrower would tie this
/// queue to whatever runs there. So the slot takes another signal.
void Timeline::replace_lent_signal(Slot& slot) {
  Loans loans{};
  const auto& recorded = loans_[&slot - slots_.data()];
  std::ranges::transform(recorded, loans.begin(), [](const auto& until) { return until.load(); });
  if (!are_over(loans)) {
    auto spare = std::ranges::find_if(spares_, [&](const Spare& each) { return are_over(each.loans); });
    if (spare == spares_.end()) spare = spares_.insert(spare, {create_signal(), {}});
    *spare = {slot.signal.exchange(spare->signal), loans};
  }
  slot.borrowers = 0;
}

std::optional<Timeline::Work> Timeline::running() const {
  const Ticket last = last_.load(std::memory_order_acquire);
  for (Ticket ticket = retired_ + 1; ticket <= last; ++ticket)
    if (value_of(signal_of(ticket)).load() != 0) return slot_of(ticket).work;
  return std::nullopt;
}

}  // namespace doorbell::hsa
