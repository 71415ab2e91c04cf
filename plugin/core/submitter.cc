#include "plugin/core/submitter.h"

#include "plugin/core/engine.h"

namespace doorbell {
namespace {

SpanKind kind_of(Route route) {
  if (route == Route::to_device) return SpanKind::to_device;
  return route == Route::to_host ? SpanKind::to_host : SpanKind::on_device;
}

}  // namespace

void Submitter::choose_channel(ChannelSet::Purpose purpose) {
  if (channel_ != nullptr) return;
  lends_thread_ = engine_.works_on_host && purpose != ChannelSet::Purpose::detached;
  ChannelSet& channels = engine_.channels;
  channel_ = bypass_                  ? &channels.bypass()
             : engine_.gate.pending() ? &channels.first()
                                      : &channels.choose(purpose, follows_);
}

std::unique_lock<Mutex> Submitter::lock() {
  if (const Ticket needed = channel_->room_at(); !channel_->reached(needed)) [[unlikely]]
    wait({channel_->number, needed});
  return std::unique_lock(channel_->submission);
}

/// `describe` gives the span to time, if there is one.
template <class Describe, class Submit>
Fence Submitter::issue(Describe describe, Submit submit) {
  Queue& queue = *channel_->queue;
  for (const Fence& fence : follows_)
    if (fence.queue != channel_->number && !engine_.channels.reached(fence)) queue.follow(fence.queue, fence.ticket);
  follows_.clear();

  Ticket ticket = 0;
  try {
    if (const std::optional<Fence> gate = engine_.gate.pending(); gate && !bypass_ && gate->queue != channel_->number)
      queue.follow(gate->queue, gate->ticket);
    if (stream_ != nullptr) [[unlikely]]
      queue.follow_stream(*stream_);
    if (lends_thread_) queue.leave_next_to_caller();
    std::optional<SpanEvent> timed;
    if (channel_->timer) [[unlikely]]
      timed = describe();
    ticket = timed ? channel_->timer->time(*timed, [&] { return submit(queue); }) : submit(queue);
    if (stream_ != nullptr) [[unlikely]]
      queue.precede_stream(*stream_);
  } catch (const DeviceFault& fault) {
    engine_.lose(fault.what());
    throw;
  }
  channel_->last_ticket.store(ticket, std::memory_order_release);
  return last_ = {channel_->number, ticket};
}

SpanEvent Submitter::span(SpanKind kind, std::size_t bytes) const {
  SpanEvent span;
  span.device = &engine_.device;
  span.queue = channel_->number;
  span.kind = kind;
  span.bytes = bytes;
  span.origin = origin_;
  span.queued = queued_;
  return span;
}

void Submitter::submit(const Batch& batch) {
  const int parts = int{!batch.in.empty()} + int{batch.dispatch != nullptr} + int{!batch.out.empty()};
  if (channel_->timer && parts > 1) [[unlikely]]
    return submit_in_parts(batch);
  if (lends_thread_)
    lends_thread_ = batch.awaited && (batch.dispatch == nullptr || batch.dispatch->may_use_calling_thread);

  const auto describe = [&]() -> std::optional<SpanEvent> {
    if (!batch.in.empty()) return span(SpanKind::to_device, total_bytes(batch.in));
    if (!batch.out.empty()) return span(SpanKind::to_host, total_bytes(batch.out));
    if (batch.dispatch == nullptr) return std::nullopt;
    const auto& [groups, lanes] = std::tie(batch.dispatch->groups, batch.dispatch->group_lanes);
    SpanEvent kernel = span(SpanKind::kernel, 0);
    kernel.kernel = batch.dispatch->name;
    kernel.geometry = {groups[0] * groups[1] * groups[2], lanes[0] * lanes[1] * lanes[2]};
    return kernel;
  };
  issue(describe, [&](Queue& queue) { return queue.submit(batch); });
}

/// So that a kernel's span is the kernel's alone.
void Submitter::submit_in_parts(const Batch& batch) {
  if (!batch.in.empty()) submit({batch.in, nullptr, {}, batch.awaited});
  if (batch.dispatch != nullptr) submit({{}, batch.dispatch, {}, batch.awaited});
  if (!batch.out.empty()) submit({{}, nullptr, batch.out, batch.awaited});
}

Fence Submitter::copy(const Transfer& transfer, Route route) {
  const auto is_allocated = [&](DeviceAddress start) {
    const std::optional<DeviceRange> allocation = engine_.memory.allocation_at(start);
    return allocation && transfer.bytes <= allocation->address + allocation->bytes - start;
  };
  const bool is_own = route == Route::within_device && is_allocated(transfer.to) && is_allocated(transfer.from);
  const auto locked = lock();
  return issue([&] { return span(kind_of(route), transfer.bytes); },
               [&](Queue& queue) { return is_own ? queue.copy_own_memory(transfer) : queue.copy(transfer, route); });
}

Fence Submitter::copy_by_driver(const Transfer& transfer, Route route) {
  const auto locked = lock();
  return issue([&] { return span(kind_of(route), transfer.bytes); },
               [&](Queue& queue) { return queue.copy_by_driver(transfer); });
}

Fence Submitter::copy_block(const BlockTransfer& transfer, Route route) {
  const auto locked = lock();
  return issue([&] { return span(kind_of(route), transfer.row_bytes * transfer.rows * transfer.slices); },
               [&](Queue& queue) { return queue.copy_block(transfer, route); });
}

Fence Submitter::fill(DeviceRange range, std::uint8_t value) {
  const auto locked = lock();
  return issue([&] { return span(SpanKind::on_device, range.bytes); },
               [&](Queue& queue) { return queue.fill(range, value); });
}

void Submitter::poll_service() {
  if (service_ == nullptr) return;
  const std::unique_lock serving(channel_->serving, std::try_to_lock);
  if (!serving) return;
  const ScopedFlag in_service(this_thread_state().in_service);
  service_->poll();
}

void Submitter::finish_service() {
  if (service_ == nullptr) return;
  const std::lock_guard serving(channel_->serving);
  Service* const service = std::exchange(service_, nullptr);
  if (channel_->awaited_service.load(std::memory_order_relaxed) == service)
    channel_->awaited_service.store(nullptr, std::memory_order_relaxed);
  const ScopedFlag in_service(this_thread_state().in_service);
  service->finish();
}

void Submitter::pause(Backoff& backoff, Fence awaited) {
  poll_service();
  engine_.tracker.help_if_needed();
  engine_.pause(backoff, awaited);
}

void Submitter::wait(Fence fence) {
  if (fence.ticket == 0) return;
  Channel& channel = *engine_.channels.find(fence.queue);
  if (channel.reached(fence.ticket)) return;
  const Timestamp start = observed() ? timestamp_now() : 0;
  if (engine_.works_on_host) channel.queue->lend_thread(fence.ticket);
  Backoff backoff = engine_.backoff();
  while (!channel.reached(fence.ticket)) pause(backoff, fence);
  if (start != 0) [[unlikely]]
    publish(&Observer::waited, {start, timestamp_now()});
}

}  // namespace doorbell
