#include "plugin/cuda/queue.h"

#include <algorithm>
#include <mutex>
#include <thread>
#include <utility>

#include "plugin/cuda/device_clock.h"
#include "plugin/cuda/envelope_writer.h"
#include "plugin/cuda/module.h"
#include "plugin/cuda/output_flusher.h"
#include "plugin/cuda/shared_stream.h"
#include "plugin/cuda/stream.h"

namespace doorbell::cuda {
namespace {

/// This much takes far less than a time slice.
constexpr std::size_t max_probing_bytes = 512_KiB;
/// The driver takes longer over more copies than a kernel waits for its turn.
constexpr std::size_t max_copies_by_engine = 128;
/// A submission may block for as long as this much takes, which is less than that wait.
constexpr std::size_t max_bytes_awaited = 4_MiB;

Geometry geometry_of(const KernelDispatch& dispatch) {
  return {dispatch.groups, dispatch.group_lanes, dispatch.dynamic_group_bytes};
}

/// Each team's part in that takes two fences, which also empty its SM's cache.
bool does_whole_batch(const KernelDispatch& dispatch) { return dispatch.takes_envelope && !dispatch.runs_in_waves; }

/// Whether no multiprocessor would get noticeably more of the kernel's blocks if a dispatcher held one.
bool spares_a_unit(const KernelDispatch& dispatch, std::uint64_t units) {
  const std::uint64_t blocks = std::uint64_t{dispatch.groups[0]} * dispatch.groups[1] * dispatch.groups[2];
  const std::uint64_t each = (blocks + units - 1) / units;
  return blocks <= (each + each / 50) * (units - 1);
}

}  // namespace

/// Every submission ends by storing its ticket in the mailbox, so that waiting needs no driver call.
class CudaQueue final : public Queue {
 public:
  CudaQueue(QueueSet& set, unsigned number)
      : set_(set),
        number_(number),
        stream_(set.context_, set.residence_, *this),
        mover_(stream_, set.move_tools_, number == bypass_queue),
        output_(set.context_) {
    set_.queues_[number_] = this;
  }

  ~CudaQueue() override { set_.queues_[number_] = nullptr; }

  Ticket submit(const Batch& batch) override {
    const bool stamps_itself =
        timing_ != 0 && (batch.dispatch != nullptr
                             ? does_whole_batch(*batch.dispatch)
                             : mover_.uses_kernels() && EnvelopeWriter::takes(batch.in.empty() ? batch.out : batch.in));
    return submission(
        [&](Ticket ticket) {
          if (batch.dispatch == nullptr) return move_only(batch, ticket);
          kernels_[stream_.last_ticket() % kernels_.size()].store(batch.dispatch->function, std::memory_order_relaxed);
          if (does_whole_batch(*batch.dispatch))
            launch_with_envelope(batch, ticket);
          else
            launch_between_moves(batch, ticket);
        },
        stamps_itself);
  }

  Ticket copy(const Transfer& transfer, Route route) override {
    if (route != Route::to_device && route != Route::to_host) return copy_by_driver(transfer);
    return submission([&](Ticket ticket) { move_alone({&transfer, 1}, ticket, route); });
  }

  bool takes_pageable_memory() const override { return true; }

  Ticket copy_by_driver(const Transfer& transfer) override {
    return submission([&](Ticket ticket) {
      api().copy(transfer.to, transfer.from, transfer.bytes, stream_.handle());
      mover_.signal(ticket);
    });
  }

  Ticket copy_own_memory(const Transfer& transfer) override {
    return submission([&](Ticket ticket) { move_alone({&transfer, 1}, ticket, Route::within_device); });
  }

  Ticket copy_block(const BlockTransfer& transfer, Route /*route*/) override {
    return submission([&](Ticket ticket) {
      mover_.move_block(transfer);
      mover_.signal(ticket);
    });
  }

  Ticket fill(DeviceRange range, std::uint8_t value) override {
    return submission([&](Ticket ticket) {
      api().fill(range.address, value, range.bytes, stream_.handle());
      mover_.signal(ticket);
    });
  }

  void follow(unsigned queue, Ticket ticket) override {
    CudaQueue& other = *set_.queues_[queue];
    if (other.stream_.reached() >= ticket) return;
    if (!set_.move_tools_.has_stream_memory_operations) {
      while (other.stream_.reached() < ticket) other.sleep(ticket, std::chrono::microseconds(20));
      return;
    }
    const std::scoped_lock lock(mutex_);
    set_.context_.enter();
    follows_others_ = true;
    api().stream_wait(stream_.handle(), address_of(&other.stream_.mailbox()->reached), ticket, wait_until_at_least);
  }

  void follow_stream(SharedStream& shared) override {
    const std::scoped_lock lock(mutex_);
    set_.context_.enter();
    follows_others_ = true;
    link_.order(static_cast<StreamHandle>(shared.handle()), stream_.handle());
  }

  void* native_stream() override {
    const std::scoped_lock lock(mutex_);
    follows_others_ = true;
    return stream_.handle();
  }

  void precede_stream(SharedStream& shared) override {
    const std::scoped_lock lock(mutex_);
    link_.order(stream_.handle(), static_cast<StreamHandle>(shared.handle()));
  }

  bool reached(Ticket ticket) const override {
    if (stream_.reached() < ticket) {
      probe_.note_waiting([&] { return stream_.reached(); });
      return false;
    }
    output_.flush_through(ticket);
    return true;
  }

  bool wants_idle_for_copies() const override { return set_.residence_.is_shared(); }

  void sleep(Ticket ticket, std::chrono::nanoseconds limit) override {
    if (stream_.reached() >= ticket) return;
    set_.context_.enter();
    const Result state = api().stream_query.unchecked(stream_.unordered_handle());
    if (is_fault(state)) report_fault();
    if (state != Result::success && state != Result::not_ready) raise("cuStreamQuery", state);
    output_.drain();
    if (stream_.reached() < ticket) std::this_thread::sleep_for(limit);
  }

  bool time_next(unsigned query) override {
    if (number_ != bypass_queue) timing_ = query + 1;
    is_timed_ = true;
    return timing_ != 0;
  }

  Interval read_interval(unsigned query) override {
    const auto& times = stream_.mailbox()->times;
    if (!is_bracketed_[query]) return clock_.to_host(times[query].start, times[query].end);
    // A stamp is one gap between kernels away from the work. About half of a gap is a kernel's own start and end, which
    // NVIDIA's profilers count as the kernel's.
    const std::uint64_t gap = times[query].start - times[query + 2 * max_queries].end;
    const std::uint64_t start = times[query].end;
    const std::uint64_t end = times[query + max_queries].start;
    const std::uint64_t margin = std::min(gap * 3 / 4, (end - start) * 2 / 5);
    return clock_.to_host(start + margin, end - margin);
  }

  void dismiss_dispatcher() noexcept {
    if (const std::unique_lock lock(mutex_, std::try_to_lock); lock) stream_.dismiss_dispatcher();
  }

  bool is_idle() const { return stream_.reached() >= last_ticket_.load(std::memory_order_relaxed); }

  void quiesce() {
    dismiss_dispatcher();
    stream_.synchronize();
  }

  const Function* oldest_unfinished_kernel() const {
    const Ticket first = stream_.reached() + 1;
    for (Ticket ticket = first; ticket <= last_ticket_.load(std::memory_order_relaxed); ++ticket)
      if (const Function* const kernel = kernels_[ticket % kernels_.size()].load(std::memory_order_relaxed))
        return kernel;
    return nullptr;
  }

 private:
  template <class Submit>
  Ticket submission(Submit submit, bool stamps_itself = false) {
    const std::scoped_lock lock(mutex_);
    set_.context_.enter();
    began_idle_ = stream_.reached() == stream_.last_ticket() && !follows_others_;
    const Ticket ticket = stream_.next_ticket(began_idle_);
    kernels_[ticket % kernels_.size()].store(nullptr, std::memory_order_relaxed);
    if (timing_ != 0) is_bracketed_[timing_ - 1] = !stamps_itself;
    try {
      if (timing_ != 0 && !stamps_itself) [[unlikely]]
        submit_between_stamps(submit, ticket);
      else
        submit(ticket);
    } catch (const DeviceFault&) {
      // This very submission's kernel may have died before its next call.
      last_ticket_.store(ticket, std::memory_order_relaxed);
      report_fault();
    }
    last_ticket_.store(ticket, std::memory_order_relaxed);
    follows_others_ = false;
    return ticket;
  }

  /// Holds the stream back meanwhile, or the time that the host takes to submit would be counted.
  template <class Submit>
  void submit_between_stamps(Submit submit, Ticket ticket) {
    static_assert(std::extent_v<decltype(device::Mailbox::times)> == std::size_t{3} * max_queries);
    const unsigned timing = std::exchange(timing_, 0);
    stream_.while_held(set_.move_tools_.courier, [&] {
      mover_.post_empty(0, timing + 2 * max_queries);
      mover_.post_empty(0, timing);
      submit(0);
      mover_.post_empty(ticket, timing + max_queries);
    });
  }

  /// Comes before a submission's first launch. The next copy or small region then needs no launch of its own.
  void let_dispatcher_stay() {
    if (began_idle_ && !is_timed_) stream_.step_aside();
  }

  bool runs_beside_dispatcher(const Batch& batch) const {
    return batch.awaited && spares_a_unit(*batch.dispatch, set_.compute_units_);
  }

  void launch_with_envelope(const Batch& batch, Ticket ticket) {
    const KernelDispatch& dispatch = *batch.dispatch;
    device::Parcel parcel;
    const bool resides = dispatch.dispatcher != nullptr && stream_.may_reside();
    EnvelopeWriter writer(parcel.envelope, dispatch.arguments(),
                          resides ? Mover::max_resident_bytes_in : EnvelopeWriter::max_launched_bytes);
    const bool moves_in = mover_.uses_kernels() && writer.add_in(batch.in, batch.out.size());
    if (!moves_in) mover_.move(batch.in, 0, Route::to_device, timing_);
    if (dispatch.only_reads_inputs) writer.let_teams_repeat_move_in();
    const bool reports = batch.out.empty() || (mover_.uses_kernels() && writer.add_out(batch.out));
    if (reports) parcel.envelope.ticket = ticket;
    parcel.envelope.timing = std::exchange(timing_, 0);

    if (resides) {
      parcel.envelope.slot = dispatch.dispatcher_slot;
      stream_.post(*dispatch.dispatcher, parcel);
    } else {
      if (moves_in && reports && runs_beside_dispatcher(batch)) let_dispatcher_stay();
      stream_.launch(*dispatch.function, geometry_of(dispatch), parcel);
      if (dispatch.prints) output_.mark(stream_.handle(), stream_.last_ticket());
    }
    if (!reports) mover_.move(batch.out, ticket, Route::to_host, timing_);
  }

  void launch_between_moves(const Batch& batch, Ticket ticket) {
    const KernelDispatch& dispatch = *batch.dispatch;
    if (batch.in.empty() && batch.out.empty() && runs_beside_dispatcher(batch)) let_dispatcher_stay();
    mover_.move(batch.in, 0, Route::to_device, timing_);
    if (dispatch.takes_envelope) {
      device::Parcel parcel;
      const EnvelopeWriter arguments_only(parcel.envelope, dispatch.arguments());
      stream_.launch(*dispatch.function, geometry_of(dispatch), parcel, false);
    } else {
      stream_.launch(*dispatch.function, geometry_of(dispatch), dispatch.arguments());
    }
    if (dispatch.prints) output_.mark(stream_.handle(), stream_.last_ticket());
    mover_.move(batch.out, ticket, Route::to_host, timing_);
  }

  void move_only(const Batch& batch, Ticket ticket) {
    if (batch.out.empty() && !batch.in.empty()) return move_alone(batch.in, ticket, Route::to_device);
    move_alone(batch.in, 0, Route::to_device);
    began_idle_ &= batch.in.empty();
    move_alone(batch.out, ticket, Route::to_host);
  }

  /// For copies that come without a region. On a shared GPU a kernel waits for its process's turn, and so does a
  /// store by the stream. The copy engine does not, so there the host waits for that and reports the ticket itself.
  void move_alone(std::span<const Transfer> transfers, Ticket ticket, Route route) {
    const bool is_idle = ticket != 0 && began_idle_;
    const std::size_t bytes = total_bytes(transfers);
    if (!wants_idle_for_copies() || transfers.size() > max_copies_by_engine || timing_ != 0) {
      const bool probes = is_idle && !stream_.has_dispatcher() && bytes <= max_probing_bytes && set_.are_idle();
      if (!mover_.post(transfers, ticket, route, timing_)) {
        if (is_idle) let_dispatcher_stay();
        mover_.move_list(transfers, ticket, route);
      }
      if (probes) probe_.start(ticket);
      return;
    }
    mover_.move_by_engine(transfers, route);
    if (is_idle && bytes <= max_bytes_awaited)
      mover_.signal_from_host(ticket);
    else
      mover_.signal(ticket);
  }

  /// Synchronising also makes the driver print what the kernel wrote before it died.
  [[noreturn]] void report_fault() const {
    const Result cause = api().stream_synchronize.unchecked(stream_.unordered_handle());
    fail<DeviceFault>("cuStreamSynchronize error: {}, in {}", describe(cause), set_.suspects());
  }

  QueueSet& set_;
  const unsigned number_;
  /// Core has one thread submit at a time. This keeps out those that come to dismiss the dispatcher.
  std::mutex mutex_;
  Stream stream_;
  Mover mover_;
  StreamLink link_;
  mutable OutputFlusher output_;
  /// By ticket, for naming a fault. Longer than the driver lets a stream get.
  std::array<std::atomic<const Function*>, 4096> kernels_{};
  std::atomic<Ticket> last_ticket_ = 0;
  bool follows_others_ = false;  ///< The stream may hold a wait that no ticket covers yet.
  bool began_idle_ = false;      ///< The submission under way found nothing ahead of it.
  mutable TurnProbe probe_{set_.residence_};

  unsigned timing_ = 0;    ///< As in an envelope, for the next submission.
  bool is_timed_ = false;  ///< Timing holds the stream with a dispatcher, which needs the ring to itself.
  std::array<bool, max_queries> is_bracketed_{};
  DeviceClock clock_;
};

QueueSet::QueueSet(const Context& context)
    : context_(context),
      residence_(context.device()),
      compute_units_(device_attribute(context.device(), DeviceAttribute::multiprocessors)),
      move_tools_(context) {}

std::unique_ptr<Queue> QueueSet::create(unsigned number) { return std::make_unique<CudaQueue>(*this, number); }

void QueueSet::dismiss_dispatchers() noexcept {
  for (CudaQueue* const queue : queues_)
    if (queue != nullptr) queue->dismiss_dispatcher();
}

bool QueueSet::are_idle() const {
  return std::ranges::all_of(queues_, [](const CudaQueue* queue) { return queue == nullptr || queue->is_idle(); });
}

void QueueSet::quiesce() {
  context_.enter();
  for (CudaQueue* const queue : queues_)
    if (queue != nullptr) queue->quiesce();
}

std::string QueueSet::suspects() const {
  std::string names;
  for (const CudaQueue* const queue : queues_)
    if (const Function* const kernel = queue != nullptr ? queue->oldest_unfinished_kernel() : nullptr)
      names += (names.empty() ? "" : " or ") + as_suspect(*kernel);
  return names.empty() ? "a copy, or a kernel of the program's own" : names;
}

}  // namespace doorbell::cuda
