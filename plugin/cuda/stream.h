#pragma once

#include <array>
#include <atomic>
#include <memory>
#include <span>
#include <utility>

#include "plugin/core/module.h"
#include "plugin/cuda/context.h"
#include "plugin/cuda/residence.h"
#include "plugin/cuda/ring.h"

namespace doorbell::cuda {

struct Geometry {
  std::array<std::uint32_t, 3> groups{1, 1, 1};
  std::array<std::uint32_t, 3> lanes{1, 1, 1};
  std::uint32_t dynamic_group_bytes = 0;
};

/// A CUDA stream at whose tail a resident dispatcher may be waiting. Envelopes reach that through the ring. Other work
/// tells it to leave and lines up behind it, so the two ways of submitting keep one order; or, where everything earlier
/// is complete, steps aside to a second stream and lets it stay. One thread at a time uses it, apart from `reached`,
/// `unordered_handle` and `synchronize`.
class Stream {
 public:
  Stream(const Context& context, ResidencePolicy& policy, Queue& queue);

  /// Starts a submission. `is_idle`: nothing that came before is left to wait for.
  Ticket next_ticket(bool is_idle) {
    if (is_aside()) is_idle ? current_.store(main_.get(), std::memory_order_release) : dismiss_dispatcher();
    return ++ticket_;
  }
  /// For a submission that began idle, and has submitted nothing yet.
  void step_aside();
  Ticket last_ticket() const { return ticket_; }
  Ticket reached() const { return load_acquire(mailbox_->reached); }
  device::Mailbox* mailbox() const { return mailbox_.get(); }
  device::Tally* tally() const { return tally_.get(); }

  /// For work that is to come after everything so far.
  StreamHandle handle() {
    if (!is_aside()) dismiss_dispatcher();
    return unordered_handle();
  }
  /// The stream that holds whatever has yet to report.
  StreamHandle unordered_handle() const { return current_.load(std::memory_order_acquire); }
  /// Waits until no kernel is left on the GPU.
  void synchronize() const;

  void launch(const Function& function, const Geometry& geometry, std::span<const std::byte> arguments);
  /// Launches a kernel that takes a parcel.
  void launch(const Function& function, const Geometry& geometry, device::Parcel& parcel, bool tallies = true);

  /// It may have left meanwhile.
  bool has_dispatcher() const { return resident_ != 0; }
  bool may_reside() const { return policy_.allows(); }
  /// Gives the parcel's envelope to the resident dispatcher if that is `dispatcher`, or if any will do because the
  /// envelope names no region. Otherwise launches `dispatcher` with it.
  void post(const Function& dispatcher, device::Parcel& parcel);
  void dismiss_dispatcher() noexcept;

  /// Keeps an idle dispatcher ahead of what `submit` launches, which then runs with no gaps. It leaves by itself if the
  /// driver should wait for it. Every envelope that `submit` posts must be a last one.
  template <class Submit>
  void while_held(const Function& dispatcher, Submit submit) {
    device::Parcel idle{};
    start_dispatcher(dispatcher, idle);
    const std::uint64_t holder = std::exchange(resident_, 0);
    submit();
    resident_ = holder;
    dismiss_dispatcher();
  }

 private:
  struct Release {
    void operator()(CUstream_st* stream) const { api().stream_destroy.if_possible(stream); }
    void operator()(device::Mailbox* mailbox) const { api().release_pinned.if_possible(address_of(mailbox)); }
    void operator()(device::Tally* tally) const { api().release.if_possible(address_of(tally)); }
  };
  template <class T>
  using Owned = std::unique_ptr<T, Release>;

  static Owned<CUstream_st> create_stream(const Context& context);
  static Owned<device::Mailbox> create_mailbox();
  static Owned<device::Tally> create_tally(StreamHandle stream);

  bool is_aside() const { return unordered_handle() != main_.get(); }
  void launch_dispatcher(const Function& dispatcher, device::Parcel& parcel);
  void start_dispatcher(const Function& dispatcher, device::Parcel& parcel);

  const Context& context_;
  ResidencePolicy& policy_;
  Owned<CUstream_st> main_;
  Owned<CUstream_st> side_;  ///< Made when first needed, since streams share a few of the hardware's queues.
  std::atomic<bool> has_side_ = false;
  std::atomic<StreamHandle> current_;
  Owned<device::Mailbox> mailbox_;
  Owned<device::Tally> tally_;
  Ring ring_;
  Ticket ticket_ = 0;
  std::uint64_t resident_ = 0;  ///< The dispatcher's handle, until it is known to have left.
  std::uint32_t envelopes_left_ = 0;
};

}  // namespace doorbell::cuda
