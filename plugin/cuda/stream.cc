#include "plugin/cuda/stream.h"

#include "plugin/cuda/module.h"

namespace doorbell::cuda {
namespace {

// Whatever waits for the whole GPU, such as the program's own cudaDeviceSynchronize, waits this long for an idle
// dispatcher, and for this many envelopes while another thread keeps it busy.
constexpr std::uint32_t linger_nanoseconds = 50'000;
constexpr std::uint32_t envelopes_per_life = 1024;

/// More than this must be asked for.
constexpr std::uint32_t default_group_bytes = 48_KiB;

}  // namespace

Stream::Owned<CUstream_st> Stream::create_stream(const Context& context) {
  context.enter();
  StreamHandle stream = nullptr;
  api().stream_create(&stream, stream_non_blocking);
  return Owned<CUstream_st>(stream);
}

Stream::Owned<device::Mailbox> Stream::create_mailbox() {
  DeviceAddress address = 0;
  api().allocate_pinned(&address, sizeof(device::Mailbox), host_memory_portable_and_mapped);
  return Owned<device::Mailbox>(new (pointer_to(address)) device::Mailbox{});
}

Stream::Owned<device::Tally> Stream::create_tally(StreamHandle stream) {
  DeviceAddress address = 0;
  api().allocate(&address, sizeof(device::Tally));
  Owned<device::Tally> tally(pointer_to<device::Tally>(address));
  // By a copy: filling takes a kernel, which the bypass queue cannot count on.
  static constexpr device::Tally zero{};
  api().copy(address, address_of(&zero), sizeof zero, stream);
  return tally;
}

Stream::Stream(const Context& context, ResidencePolicy& policy, Queue& queue)
    : context_(context),
      policy_(policy),
      main_(create_stream(context)),
      current_(main_.get()),
      mailbox_(create_mailbox()),
      tally_(create_tally(main_.get())),
      ring_(*mailbox_, queue) {}

void Stream::step_aside() {
  if (resident_ == 0 || ring_.is_deserted()) return;
  if (!side_) [[unlikely]] {
    side_ = create_stream(context_);
    has_side_.store(true, std::memory_order_release);
  }
  current_.store(side_.get(), std::memory_order_release);
}

void Stream::synchronize() const {
  api().stream_synchronize(main_.get());
  if (has_side_.load(std::memory_order_acquire)) api().stream_synchronize(side_.get());
}

void Stream::launch(const Function& function, const Geometry& geometry, std::span<const std::byte> arguments) {
  if (function.group_bytes + geometry.dynamic_group_bytes > default_group_bytes) [[unlikely]]
    api().set_function_attribute(handle_of(function), FunctionAttribute::max_dynamic_shared_bytes,
                                 static_cast<int>(geometry.dynamic_group_bytes));
  const std::size_t bytes = arguments.size();
  const void* buffer[] = {pointer_to(launch_buffer), arguments.data(), pointer_to(launch_buffer_size), &bytes, nullptr};
  api().launch(handle_of(function), geometry.groups[0], geometry.groups[1], geometry.groups[2], geometry.lanes[0],
               geometry.lanes[1], geometry.lanes[2], geometry.dynamic_group_bytes, handle(), nullptr,
               bytes != 0 ? buffer : nullptr);
}

void Stream::launch(const Function& function, const Geometry& geometry, device::Parcel& parcel, bool tallies) {
  parcel.mailbox = mailbox();
  parcel.tally = tallies ? tally() : nullptr;
  launch(function, geometry, std::as_bytes(std::span(&parcel, 1)));
}

void Stream::post(const Function& dispatcher, device::Parcel& parcel) {
  device::Envelope& envelope = parcel.envelope;
  if (is_aside()) {
    // The ring would overtake what is on this stream.
    envelope.last = 1;
    return launch_dispatcher(dispatcher, parcel);
  }
  if (resident_ == dispatcher.handle || (resident_ != 0 && envelope.slot == 0)) {
    const bool leave_after = envelope.last != 0;
    envelope.last = leave_after || --envelopes_left_ == 0;
    const bool taken = ring_.publish(envelope, ticket_);
    if (!taken || envelope.last != 0) resident_ = 0;
    if (taken) return;
    envelope.last = leave_after;
  }
  start_dispatcher(dispatcher, parcel);
}

void Stream::launch_dispatcher(const Function& dispatcher, device::Parcel& parcel) {
  launch(dispatcher, {.lanes = {device::warp_lanes, device::dispatcher_warps, 1}}, parcel);
}

void Stream::start_dispatcher(const Function& dispatcher, device::Parcel& parcel) {
  dismiss_dispatcher();
  if (ring_.worn_out()) [[unlikely]] {
    api().stream_synchronize(handle());
    ring_.renew();
  }
  if (load_acquire(mailbox_->interrupted) != 0) [[unlikely]] {
    mailbox_->interrupted = 0;
    policy_.note_interruption();
  }
  if (!may_reside()) parcel.envelope.last = 1;
  parcel.next_stamp = ring_.open();
  parcel.linger_nanoseconds = linger_nanoseconds;
  launch_dispatcher(dispatcher, parcel);
  if (parcel.envelope.last != 0) return;
  resident_ = dispatcher.handle;
  envelopes_left_ = envelopes_per_life;
}

void Stream::dismiss_dispatcher() noexcept {
  if (std::exchange(resident_, 0) != 0) ring_.publish_leave(ticket_ + 1);
}

}  // namespace doorbell::cuda
