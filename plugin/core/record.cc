#include "plugin/core/record.h"

#include "plugin/core/engine.h"
#include "plugin/core/settings.h"

namespace doorbell {
namespace {

DeviceRange extent_of(const BlockTransfer& transfer, const BlockTransfer::Side& side) {
  return {side.first,
          (transfer.slices - 1) * side.slice_pitch + (transfer.rows - 1) * side.row_pitch + transfer.row_bytes};
}

}  // namespace

Record::Record(Engine& engine)
    : engine_(engine),
      submitter_(engine),
      pinned_(engine.pinned),
      scratch_(engine.memory),
      in_(engine.memory),
      out_(engine.memory) {}

void Record::open(Session::Urgency urgency) {
  // An ordinary session inside a Service comes from an exit handler, and must not queue behind the kernel served.
  if (urgency == Session::Urgency::bypass || this_thread_state().in_service) submitter_.use_bypass();
  if (observed()) submitter_.note_origin();
}

void Record::after(Fence fence) {
  if (fence.ticket != 0 && (!this_thread_state().in_service || fence.queue == bypass_queue))
    predecessors_.push_back(fence);
}

void Record::begin_first_operation() {
  if (!submitter_.bypasses() && !submitter_.shares_a_stream()) engine_.backend->await_foreign_work();
  begun_ = true;
}

DeviceAddress Record::take_scratch(std::size_t bytes, std::size_t alignment) {
  return engine_.with_memory([&] { return scratch_.take(bytes, alignment); });
}

void Record::publish_transfer(void (Observer::*receive)(const TransferEvent&), const Transfer& transfer,
                              Route route) const {
  publish(receive, {engine_.device, route, transfer, submitter_.origin()});
}

void Record::copy_to_device(const Transfer& transfer, bool read_now) {
  if (engine_.is_device_memory(transfer.from)) [[unlikely]]
    return copy_on_device(transfer, Route::within_device);
  begin();
  if (observed()) publish_transfer(&Observer::transfer_requested, transfer, Route::to_device);
  if (transfer.bytes > engine_.max_small_copy) {
    add_step(Copy{transfer, Route::to_device}, Route::to_device, {transfer.to, transfer.bytes}, {});
    if (!read_now) return;
    flush();
    if (!engine_.needs_staging({transfer.from, transfer.bytes})) submitter_.wait(submitter_.last());
    return;
  }
  if (observed()) publish_transfer(&Observer::transfer_contents, transfer, Route::to_device);
  if (pinned_.used() >= tuning::max_gathered_bytes) [[unlikely]]
    catch_up();
  while (past_copies_in() || !in_.add_in(pinned_, transfer.to, pointer_to(transfer.from), transfer.bytes)) flush();
}

void Record::copy_to_host(const Transfer& transfer) {
  if (engine_.is_device_memory(transfer.to)) [[unlikely]]
    return copy_on_device(transfer, Route::within_device);
  begin();
  if (observed()) publish_transfer(&Observer::transfer_requested, transfer, Route::to_host);
  if (transfer.bytes > engine_.max_small_copy)
    return add_step(Copy{transfer, Route::to_host}, Route::to_host, {transfer.to, transfer.bytes}, {});
  if (pinned_.used() >= tuning::max_gathered_bytes) [[unlikely]]
    catch_up();
  if (closes_on_device_ || out_.full()) [[unlikely]]
    flush();
  deliveries_.push_back({transfer, out_.append_out(pinned_, transfer.from, transfer.bytes)});
}

void Record::copy_on_device(const Transfer& transfer, Route route) {
  begin();
  if (observed()) publish_transfer(&Observer::transfer_requested, transfer, route);
  add_step(Copy{transfer, route}, route, {transfer.to, transfer.bytes}, {transfer.from, transfer.bytes});
}

void Record::copy_block(const BlockTransfer& transfer, Route route) {
  begin();
  const std::size_t bytes = transfer.row_bytes * transfer.rows * transfer.slices;
  if (observed())
    publish(&Observer::transfer_requested,
            {engine_.device, route, {transfer.to.first, transfer.from.first, bytes}, submitter_.origin(), true});
  add_step(BlockCopy{transfer, route}, route, extent_of(transfer, transfer.to), extent_of(transfer, transfer.from));
}

void Record::fill(DeviceRange range, std::uint8_t value) {
  begin();
  add_step(Fill{range, value}, Route::within_device, range, {});
}

void Record::add_step(const Step& step, Route route, DeviceRange written, DeviceRange read) {
  if (route == Route::to_host) {
    // Small copies reach the program's memory last of all, which for an earlier one would be too late.
    const auto overwritten = [&](const Delivery& small) {
      return overlap(written, {small.transfer.to, small.transfer.bytes});
    };
    if (std::ranges::any_of(deliveries_, overwritten)) catch_up();
    closing_steps_.push_back(step);
  } else if (past_copies_in() || in_.find_written(written) != nullptr || in_.find_written(read) != nullptr) {
    closing_steps_.push_back(step);
    closes_on_device_ = true;
  } else {
    opening_steps_.push_back(step);
  }
  reaches_host_ |= route == Route::to_host || route == Route::to_device;
}

void Record::launch(const Kernel& kernel, const LaunchRequest& request) {
  begin();
  if (observed()) publish(&Observer::launch_requested, {engine_.device, kernel.name(), request.teams});
  // A queue's Service is ended once for each kernel.
  if (kernel_ != nullptr || submitter_.service() != nullptr) [[unlikely]]
    catch_up();
  else if (past_copies_in()) [[unlikely]]
    flush();
  arguments_.assign(request.arguments.begin(), request.arguments.end());
  request_ = request;
  request_.arguments = arguments_;
  if (request.openacc_dimensions != nullptr) {
    openacc_dimensions_ = *request.openacc_dimensions;
    request_.openacc_dimensions = &openacc_dimensions_;
  }
  kernel_ = &kernel;
}

DeviceAddress Record::workspace(std::size_t bytes) {
  DeviceRange& workspace = submitter_.channel().workspace;
  if (bytes > workspace.bytes) [[unlikely]] {
    old_workspaces_.reserve(old_workspaces_.size() + 1);
    const DeviceRange old = std::exchange(workspace, {engine_.memory.allocate(bytes), bytes});
    if (old.bytes != 0) {
      // Kernels in flight are using it, and they are all ahead of this session.
      old_workspaces_.push_back(old.address);
      submitter_.outlast_queue();
    }
  }
  return workspace.address;
}

DeviceAddress Record::upload(std::span<const std::byte> contents, std::size_t alignment) {
  const DeviceAddress address = scratch(contents.size(), alignment);
  if (!contents.empty()) in_.append_in(pinned_, address, contents.data(), contents.size());
  return address;
}

DeviceAddress Record::upload_table(std::span<const std::uint64_t> words) {
  if (words.size() > TableCache::max_words || !enabled(Optimisation::pools))
    return LaunchResources::upload_table(words);
  return submitter_.channel().tables.place(words, engine_.memory);
}

void Record::deliver() {
  submitter_.collect_spans();
  submitter_.finish_service();
  for (const auto& [transfer, staged] : deliveries_) {
    std::memcpy(pointer_to(transfer.to), pointer_to(staged), transfer.bytes);
    if (observed()) publish_transfer(&Observer::transfer_contents, transfer, Route::to_host);
  }
  deliveries_.clear();
  pinned_.reset();
}

void Record::return_leases() {
  scratch_.reset();
  for (; !old_workspaces_.empty(); old_workspaces_.pop_back()) engine_.memory.release(old_workspaces_.back());
  while (!releases_.empty()) {
    const DeviceAddress address = releases_.back();
    releases_.pop_back();
    engine_.release(address);
  }
}

void Record::settle() {
  deliver();
  return_leases();
}

bool Record::cancel() noexcept {
  try {
    if (in_forked_child) return false;
    engine_.throw_if_lost();
    if (!releases_.empty()) {
      engine_.held.complete();
      await_predecessors();
    }
    submitter_.wait(submitter_.last());
    deliveries_.clear();
    settle();
  } catch (const std::exception&) {
    return false;  // The session is already ending for some other reason, which is the one to report.
  }
  opening_steps_.clear();
  in_.clear();
  kernel_ = nullptr;
  out_.clear();
  closing_steps_.clear();
  reaches_host_ = closes_on_device_ = false;
  return true;
}

void Record::reset() {
  submitter_.reset();
  predecessors_.clear();
  begun_ = placed_ = false;
  next = nullptr;
}

}  // namespace doorbell
