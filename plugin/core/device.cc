#include "plugin/core/device.h"

#include "plugin/core/engine.h"
#include "plugin/core/fatal_signal.h"
#include "plugin/core/log.h"
#include "plugin/core/session.h"

namespace doorbell {

Device::Device(Driver& driver, unsigned index, DeviceInfo info)
    : driver_(driver), index_(index), info_(std::move(info)) {
  watch_for_fork();
}

Device::~Device() {
  // A lost device's threads and memory are beyond tidying.
  Engine* const engine = running();
  if (engine == nullptr) return;
  try {
    engine->drain();
    delete engine;
  } catch (const std::exception& error) {
    print_message(error.what());
  }
}

bool Device::started() const { return engine_.load(std::memory_order_acquire) != nullptr; }

bool Device::lost() const { return in_forked_child || (started() && engine_.load()->lost()); }

bool Device::may_be_tidied() {
  if (in_signal_handler()) return note_exit_from_signal_handler(), false;
  Engine* const engine = running();
  if (engine != nullptr && engine->backend->was_reset()) engine->forsake("the program has reset the device");
  return !lost() && (engine == nullptr || !engine->backend->is_called_from_kernel());
}

Engine* Device::running() const {
  Engine* const engine = engine_.load(std::memory_order_acquire);
  return engine != nullptr && !engine->lost() && !in_forked_child.load(std::memory_order_relaxed) ? engine : nullptr;
}

Engine& Device::engine() {
  Engine* const engine = running();
  return engine != nullptr ? *engine : start();
}

Engine& Device::start() {
  if (in_forked_child)
    fail(
        "a child of fork cannot use {}, because its parent had already opened the driver; fork before the first "
        "offloading call, or exec in the child",
        info_.name);
  std::unique_lock lock(starting_);
  if (!started()) {
    log(LogLevel::info, "starting {} ({})", info_.name, info_.target);
    engine_ = new Engine(*this, driver_.start(index_));
  }
  lock.unlock();
  engine_.load()->throw_if_lost();
  return *engine_;
}

Backend& Device::backend() { return *engine().backend; }

DeviceAddress Device::allocate(std::size_t bytes) {
  Engine& engine = this->engine();
  if (engine.guarded) [[unlikely]]
    return engine.with_memory([&] { return engine.guarded->allocate(bytes); });
  const DeviceAddress address = engine.with_memory([&] { return engine.memory.allocate(bytes); });
  if (observed()) publish(&Observer::allocated, {*this, {address, bytes}});
  return address;
}

void Device::release(DeviceAddress address) {
  if (lost()) return;
  Engine& engine = this->engine();
  engine.held.before_release(address);
  engine.release(address);
}

std::optional<DeviceRange> Device::allocation_at(DeviceAddress address) {
  if (!started()) return std::nullopt;
  Engine& engine = this->engine();
  return engine.guarded ? engine.guarded->allocation_at(address) : engine.memory.allocation_at(address);
}

void Device::trim() {
  if (Engine* const engine = running()) engine->trim();
}

void Device::leave_room_for_code() { engine().memory.leave_free(tuning::driver_headroom); }

void Device::copy_to_device(DeviceAddress to, const void* from, std::size_t bytes) {
  Session session(*this);
  session.stream_to_device(to, from, bytes);
  session.run();
}

void Device::copy_to_host(void* to, DeviceAddress from, std::size_t bytes) {
  Session session(*this);
  session.copy_to_host(to, from, bytes);
  session.run();
}

void Device::hold_copy_to_device(DeviceAddress to, const void* from, std::size_t bytes) {
  if (bytes == 0) return;
  Engine& engine = this->engine();
  if (bytes > engine.max_small_copy || !enabled(Optimisation::held_copies) || this_thread_state().in_service ||
      engine.is_device_memory(address_of(from)))
    return copy_to_device(to, from, bytes);
  engine.backend->await_foreign_work();  // It may be writing `from`.
  if (observed()) {
    const TransferEvent event{*this, Route::to_device, {to, address_of(from), bytes}, current_origin()};
    publish(&Observer::transfer_requested, event);
    publish(&Observer::transfer_contents, event);
  }
  engine.held.add(to, from, bytes);
}

void Device::hold_pointer(DeviceAddress to, DeviceAddress value) {
  if (observed() || !enabled(Optimisation::held_copies) || this_thread_state().in_service)
    return hold_copy_to_device(to, &value, sizeof value);
  engine().held.add_pointer(to, value);
}

void Device::complete_held_copies() {
  if (Engine* const engine = running()) engine->held.complete();
}

void Device::wait(Fence fence) {
  if (fence.ticket == 0) return;
  Engine& engine = this->engine();
  if (this_thread_state().in_service && fence.queue == deferred_queue) return;  // As in Engine::drain.
  engine.tracker.wait(engine.courier.wait_until_submitted(fence));
}

bool Device::is_complete(Fence fence) {
  if (fence.ticket == 0) return true;
  Engine& engine = this->engine();
  const std::optional<Fence> submitted = engine.courier.resolve(fence);
  return submitted && engine.tracker.poll_settled(*submitted);
}

void Device::follow(ExternalSemaphore& semaphore, std::uint64_t value) { engine().gate.wait(semaphore, value); }

void Device::precede(ExternalSemaphore& semaphore, std::uint64_t value) { engine().gate.signal(semaphore, value); }

void Device::drain() {
  if (Engine* const engine = running()) engine->drain();
}

}  // namespace doorbell
