#include "plugin/core/engine.h"

#include "plugin/core/settings.h"
#include "plugin/core/submitter.h"

namespace doorbell {
namespace {

std::size_t idle_limit(const DeviceInfo& info) {
  if (!enabled(Optimisation::pools)) return 0;
  return std::clamp(info.memory_bytes / tuning::idle_device_share, tuning::max_slab, tuning::max_idle_device_bytes);
}

std::optional<std::chrono::nanoseconds> spin_beside(const DeviceInfo& info) {
  if (info.simulated) return tuning::simulator_spin;
  if (info.architecture == Architecture::host) return tuning::brief_spin;
  return std::nullopt;
}

/// Another thread may be inside a Service, and waiting in turn for the report of this fault.
bool lock_soon(std::unique_lock<std::recursive_mutex>& lock) {
  for (int tries = 0; tries < 200 && !lock.try_lock(); ++tries) std::this_thread::sleep_for(tuning::max_slice);
  return lock.owns_lock();
}

}  // namespace

Engine::Engine(Device& device, std::unique_ptr<Backend> started)
    : device(device),
      backend(std::move(started)),
      memory(*backend, MemoryKind::device, idle_limit(device.info())),
      guarded(settings().check && device.info().simulated ? std::make_unique<GuardedMemory>(device, memory) : nullptr),
      pinned(*backend, MemoryKind::pinned, tuning::max_idle_pinned_bytes),
      channels(*backend, memory),
      stager(*this),
      held(*this),
      records(*this),
      tracker(*this),
      courier(*this),
      most_spin_(spin_beside(device.info())) {}

void Engine::sleep(Fence awaited, std::chrono::nanoseconds slice) {
  throw_if_lost();
  if (awaited.ticket == 0) return std::this_thread::sleep_for(slice);
  try {
    channels.find(awaited.queue)->queue->sleep(awaited.ticket, slice);
  } catch (const Error& error) {
    // Whatever the cause, nobody can know any more when the device has finished with its memory.
    lose(error.what());
    throw;
  }
}

bool Engine::find_memory(int round) {
  if (round > 1) return false;
  if (round == 1) {
    // Bounded, because a kernel in flight may be waiting for this very thread.
    const auto deadline = std::chrono::steady_clock::now() + tuning::memory_patience;
    channels.for_each([&](Channel& channel) {
      const Fence last{channel.number, channel.last()};
      const Fence last_detached = tracker.last(channel.number);
      Backoff pace = backoff();
      while (!this_thread_state().in_service && std::chrono::steady_clock::now() < deadline) {
        tracker.help_if_needed();
        if (channels.reached(last) && tracker.poll_settled(last_detached)) break;
        pause(pace, channels.reached(last) ? Fence{} : last);
      }
    });
  }
  trim();
  return true;
}

void Engine::trim() {
  channels.for_each([&](Channel& channel) {
    std::unique_lock lock(channel.submission);
    if (!channel.idle()) return;
    const DeviceAddress unused[] = {std::exchange(channel.workspace, {}).address, channel.tables.clear()};
    lock.unlock();
    for (const DeviceAddress address : unused)
      if (address != 0) memory.release(address);
  });
  records.trim();
  stager.trim();
  if (guarded) guarded->trim();
  memory.trim();
  pinned.trim();
}

void Engine::drain() {
  // Only `exit` gets here from a Service, and the kernel that it serves will never end.
  if (this_thread_state().in_service) return;
  held.complete();
  courier.wait_until_all_submitted();
  channels.for_each([&](Channel& channel) {
    const Fence last{channel.number, channel.last()};
    tracker.wait(tracker.last(channel.number));
    Submitter(*this).wait(last);
  });
  backend->quiesce();
}

void Engine::throw_if_lost() {
  if (!lost()) return;
  const std::lock_guard lock(losing_);
  throw DeviceFault(cause_);
}

void Engine::forsake(std::string_view cause) {
  const std::lock_guard lock(losing_);
  if (!lost_.exchange(true)) cause_ = cause;
}

void Engine::lose(std::string_view cause) {
  const std::lock_guard lock(losing_);
  if (lost()) return;
  forsake(cause);
  if (this_thread_state().in_service) return;
  const ScopedFlag in_service(this_thread_state().in_service);
  channels.for_each([&](Channel& channel) {
    std::unique_lock serving(channel.serving, std::defer_lock);
    if (!lock_soon(serving)) return;
    tracker.finish_services(channel.number);
    if (Service* const service = channel.awaited_service.exchange(nullptr)) service->finish();
  });
}

void Engine::die(std::string_view cause) {
  try {
    lose(cause);
  } catch (const std::exception& error) {
    fatal(error.what());
  }
  fatal(cause);
}

}  // namespace doorbell
