#include "plugin/core/engine.h"
#include "plugin/core/record.h"
#include "plugin/core/settings.h"

namespace doorbell {

using Purpose = ChannelSet::Purpose;

void Record::run() {
  if (!releases_.empty() && !submitter_.bypasses()) engine_.held.complete();
  catch_up(kernel_ == nullptr && predecessors_.empty() ? Purpose::copies : Purpose::awaited);
  return_leases();
}

Fence Record::detach(Completion completion) {
  completion_ = completion;
  begin();
  engine_.tracker.start();
  return must_be_deferred() ? engine_.courier.defer(*this) : submit_detached();
}

/// Whether submitting now could hold the calling thread up.
bool Record::must_be_deferred() {
  if (submitter_.bypasses()) return false;
  if (reaches_host_) return true;
  for (const Fence& fence : predecessors_)
    if (!enabled(Optimisation::chaining) || !engine_.courier.is_submitted(fence)) return true;
  take_place(Purpose::detached);
  return !submitter_.channel().reached(submitter_.channel().room_at());
}

Fence Record::submit_detached() {
  take_place(Purpose::detached);
  if (!closing_steps_.empty()) flush();
  if (!opening_steps_.empty()) submit_steps(opening_steps_);
  reaches_host_ = false;
  // Even an empty batch is submitted, for a ticket of the session's own. The lock keeps the tracker's list in order.
  const auto locked = submit_batch(false);
  const Fence fence = submitter_.last();
  Service* awaited = submitter_.service();
  submitter_.channel().awaited_service.compare_exchange_strong(awaited, nullptr, std::memory_order_relaxed);
  engine_.tracker.enlist(*this);
  return fence;
}

void Record::flush(Purpose purpose) {
  if (!has_work()) return;
  take_place(purpose);
  if (!opening_steps_.empty()) submit_steps(opening_steps_);
  if (has_batch()) submit_batch(true);
  if (!closing_steps_.empty()) submit_steps(closing_steps_);
  reaches_host_ = closes_on_device_ = false;
}

void Record::catch_up(Purpose purpose) {
  flush(purpose);
  await_earlier_work();
  deliver();
}

void Record::take_place(Purpose purpose) {
  if (!placed_) {
    for (Fence& fence : predecessors_) {
      fence = engine_.courier.wait_until_submitted(fence);
      submitter_.follow(fence);
    }
    if (!predecessors_.empty() && !enabled(Optimisation::chaining)) await_predecessors();
    placed_ = true;
  }
  if (!submitter_.bypasses()) submitter_.follow(engine_.held.send());
  submitter_.choose_channel(purpose);
}

/// Their output and their copies to the host come before this session's.
void Record::await_predecessors() {
  for (const Fence& fence : predecessors_)
    engine_.tracker.wait_until_settled(engine_.courier.wait_until_submitted(fence));
}

void Record::await_earlier_work() {
  await_predecessors();
  submitter_.wait(submitter_.last());
}

void Record::submit_steps(std::vector<Step>& steps) {
  for (const Step& step : steps) std::visit([this](const auto& each) { submit_step(each); }, step);
  steps.clear();
}

void Record::submit_step(const Copy& copy) {
  const auto& [transfer, route] = copy;
  if (route != Route::to_device && route != Route::to_host) return void(submitter_.copy(transfer, route));

  const bool inward = route == Route::to_device;
  if (!inward) await_predecessors();
  if (inward && observed()) publish_transfer(&Observer::transfer_contents, transfer, route);
  if (!engine_.needs_staging({inward ? transfer.from : transfer.to, transfer.bytes})) {
    const Fence copied = submitter_.copy(transfer, route);
    if (!inward && observed()) submitter_.wait(copied);
  } else {
    stage(copy);
  }
  if (!inward && observed()) publish_transfer(&Observer::transfer_contents, transfer, route);
}

void Record::stage(const Copy& copy) {
  const auto& [transfer, route] = copy;
  const bool inward = route == Route::to_device;
  Channel& channel = submitter_.channel();
  const bool suits_driver = transfer.bytes >= (inward ? tuning::min_driver_copy_in : tuning::min_driver_copy_out) &&
                            usable_cores() == 1 && channel.queue->takes_pageable_memory();
  // A copy that takes many buffers must not sit on them behind a long kernel. Observers want to see that wait too.
  if (transfer.bytes > 2 * tuning::staging_buffer || (!inward && observed()) || suits_driver ||
      channel.queue->wants_idle_for_copies())
    await_earlier_work();

  // The driver would block behind anything else, and meanwhile this thread could serve no kernel.
  if (suits_driver && channel.reached(channel.last_ticket) && !submitter_.shares_a_stream() && !engine_.gate.pending())
    submitter_.wait(submitter_.copy_by_driver(transfer, route));
  else if (inward)
    engine_.stager.copy_to_device(submitter_, transfer);
  else
    engine_.stager.copy_to_host(submitter_, transfer);
}

void Record::submit_step(const BlockCopy& copy) {
  if (copy.route == Route::to_host) await_predecessors();
  if ((copy.route == Route::to_device || copy.route == Route::to_host) && !engine_.works_on_host)
    engine_.stager.copy_block(submitter_, copy.transfer, copy.route);
  else
    submitter_.copy_block(copy.transfer, copy.route);
}

void Record::submit_step(const Fill& fill) { submitter_.fill(fill.range, fill.value); }

std::unique_lock<Mutex> Record::submit_batch(bool awaited) {
  std::unique_lock<Mutex> locked;
  KernelDispatch dispatch;
  engine_.with_memory([&] {
    auto attempt = submitter_.lock();
    if (kernel_ != nullptr) prepare_kernel(dispatch);
    locked = std::move(attempt);
  });

  const Batch batch{in_.transfers(), kernel_ != nullptr ? &dispatch : nullptr, out_.transfers(), awaited};
  if (kernel_ != nullptr)
    submit_kernel(batch);
  else
    submitter_.submit(batch);
  in_.clear();
  kernel_ = nullptr;
  out_.clear();
  return locked;
}

void Record::prepare_kernel(KernelDispatch& dispatch) {
  TableCache& tables = submitter_.channel().tables;
  tables.begin_launch();
  // Made afresh, in case an attempt that ran out of memory had half filled it.
  kernel_->prepare(request_, *this, *new (&dispatch) KernelDispatch);
  if (const std::optional<Transfer> copy = tables.needed_copy())
    in_.append_in(pinned_, copy->to, pointer_to(copy->from), copy->bytes);
}

/// The driver finds private memory for every lane of the device as the kernel starts, when it is too late to try again.
void Record::leave_room_for_stacks(std::uint32_t private_bytes) {
  const DeviceInfo& device = engine_.device.info();
  if (!submitter_.bypasses())
    engine_.memory.leave_free(tuning::driver_headroom +
                              std::size_t{private_bytes} * device.max_lanes_per_unit * device.compute_units);
  submitter_.channel().private_bytes = private_bytes;
}

void Record::submit_kernel(const Batch& batch) {
  const KernelDispatch& dispatch = *batch.dispatch;
  Channel& channel = submitter_.channel();
  if (dispatch.function->private_bytes > channel.private_bytes) [[unlikely]]
    leave_room_for_stacks(dispatch.function->private_bytes);
  if (observed()) publish(&Observer::dispatched, {engine_.device, dispatch, submitter_.origin()});

  std::optional<SharedStateOrder::Turn> turn;
  if (dispatch.shared_state.owner != nullptr && !submitter_.bypasses())
    turn.emplace(engine_.shared_state, dispatch.shared_state, channel, engine_.channels);
  submitter_.submit(batch);
  channel.tables.note_copy_submitted();
  if (turn) turn->submitted(submitter_.last().ticket);

  submitter_.serve(dispatch.service);
  if (batch.awaited) channel.awaited_service.store(dispatch.service, std::memory_order_release);
}

}  // namespace doorbell
