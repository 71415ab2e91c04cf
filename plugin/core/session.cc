#include "plugin/core/session.h"

#include "plugin/core/engine.h"
#include "plugin/core/record.h"

namespace doorbell {

Session::Session(Device& device, Urgency urgency) : record_(&device.engine().records.take()) { record_->open(urgency); }

Session::~Session() {
  if (record_ == nullptr) return;
  RecordPool& records = record_->engine().records;
  record_->cancel() ? records.put_back(*record_) : records.abandon(*record_);
}

void Session::after(Fence fence) { record_->after(fence); }

void Session::take_place_in(SharedStream& stream) { record_->submitter().share(stream); }

void Session::take_turns() { record_->engine().channels.join_last_in_turn(); }

DeviceAddress Session::scratch(std::size_t bytes, std::size_t alignment) {
  return record_->take_scratch(bytes, alignment);
}

void Session::release_when_complete(DeviceAddress address) { record_->release_when_complete(address); }

void Session::copy_to_device(DeviceAddress to, const void* from, std::size_t bytes) {
  if (bytes != 0) record_->copy_to_device({to, address_of(from), bytes}, true);
}

void Session::stream_to_device(DeviceAddress to, const void* from, std::size_t bytes) {
  if (bytes != 0) record_->copy_to_device({to, address_of(from), bytes}, false);
}

void Session::copy_to_host(void* to, DeviceAddress from, std::size_t bytes) {
  if (bytes != 0) record_->copy_to_host({address_of(to), from, bytes});
}

void Session::copy_from_device(DeviceAddress to, Device& source, DeviceAddress from, std::size_t bytes) {
  if (bytes == 0) return;
  const bool is_peer = &source != &record_->engine().device;
  if (is_peer) {
    source.backend().await_foreign_work();
    source.complete_held_copies();
  }
  record_->copy_on_device({to, from, bytes}, is_peer ? Route::between_devices : Route::within_device);
}

void Session::copy_block(const BlockTransfer& transfer, Route route) {
  if (transfer.row_bytes != 0 && transfer.rows != 0 && transfer.slices != 0) record_->copy_block(transfer, route);
}

void Session::fill(DeviceRange range, std::uint8_t value) {
  if (range.bytes != 0) record_->fill(range, value);
}

void Session::launch(const Kernel& kernel, const LaunchRequest& request) { record_->launch(kernel, request); }

void Session::run() {
  record_->run();
  Record& record = *std::exchange(record_, nullptr);
  record.engine().records.put_back(record);
}

Fence Session::detach(Completion completion) {
  Engine& engine = record_->engine();
  const bool crowded =
      record_->pinned_bytes() > tuning::little_pinned && engine.pinned.bytes_in_use() > tuning::max_pinned_in_flight;
  const bool in_stream = record_->submitter().shares_a_stream();
  const Fence fence = record_->detach(completion);
  record_ = nullptr;
  if (in_stream) engine.courier.wait_until_submitted(fence);
  if (crowded) engine.tracker.wait_until_settled(engine.courier.wait_until_submitted(fence));
  return fence;
}

}  // namespace doorbell
