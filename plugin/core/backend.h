// What a driver implements. Core adds pools, staging, waiting and ordering on top, once for all drivers.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "plugin/core/device_info.h"
#include "plugin/core/memory.h"
#include "plugin/core/module.h"
#include "plugin/core/queue.h"
#include "plugin/core/sharing.h"

namespace doorbell {

/// Core numbers a device's queues below this.
inline constexpr unsigned max_queues = 16;
/// Takes only copies, which must make progress even while a kernel fills the device and waits for them.
inline constexpr unsigned bypass_queue = 8;

/// The driver's own objects, for programs that mix in vendor code.
struct NativeHandles {
  std::uintptr_t device = 0;  ///< CUdevice, or the HSA agent.
  void* context = nullptr;    ///< CUcontext.
};

/// Per-lane stack and device heap, for drivers that keep these per device. Zero leaves a limit as it is.
struct DeviceLimits {
  std::size_t stack_bytes = 0;
  std::size_t heap_bytes = 0;
  bool prints = false;  ///< The program's own code does, and so may send the driver a flood.
};

/// One started device. Every member may be called from any thread.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Aligned to 256 bytes at least. Returns 0 when the memory has run out.
  virtual DeviceAddress allocate(MemoryKind kind, std::size_t bytes) = 0;
  virtual void release(MemoryKind kind, DeviceAddress address) = 0;
  virtual MemoryUsage memory_usage() = 0;
  /// Whether the host's own threads do the work, so that nothing needs staging and a waiting thread may as well help.
  virtual bool works_on_host() const { return false; }
  /// Whether the copy engine can reach this host range as it is, whoever pinned it.
  virtual bool is_pinned(const void* host, std::size_t bytes) = 0;
  /// At the program's request. Returns the address by which the device reaches the range, or 0 if the driver refuses.
  virtual DeviceAddress pin(void* host, std::size_t /*bytes*/) { return address_of(host); }
  virtual void unpin(void* /*host*/) {}
  /// Whether the driver knows the range as memory that kernels can use: the device's, pinned or managed.
  virtual bool is_accessible(DeviceRange range) { return is_pinned(pointer_to(range.address), range.bytes); }

  /// Links `parts` (one object file, or any number of PTX texts) and loads the result.
  virtual std::unique_ptr<Module> load(std::span<const std::string_view> parts) = 0;
  virtual void raise_limits(const DeviceLimits& /*limits*/) {}

  /// Called once per number.
  virtual std::unique_ptr<Queue> create_queue(unsigned number) = 0;
  /// The program's stream, or given null a new one. Returns null if the driver has no streams.
  virtual std::unique_ptr<SharedStream> share_stream(void* /*existing*/) { return nullptr; }

  /// Returns once the program's own work that the stock runtimes would have followed is complete: CUDA's default
  /// stream.
  virtual void await_foreign_work() {}
  /// False while nothing else in the process can be using the driver. Cheap.
  virtual bool may_have_foreign_work() { return false; }
  /// Flushes the output that the driver holds for kernels, and leaves nothing of ours running on the device.
  virtual void quiesce() {}

  /// Whether a kernel is among this thread's callers, as when one calls the host's `exit`. Need not be cheap.
  virtual bool is_called_from_kernel() { return false; }
  /// Whether the program has destroyed all that we had on the device, as `cudaDeviceReset` does.
  virtual bool was_reset() { return false; }
  virtual NativeHandles native_handles() = 0;
  /// Takes off the calling thread what our calls have left on it: a CUDA context that is not the program's own.
  virtual void leave_thread() {}
  virtual Sharing& sharing() { fail<Unsupported>("only a GPU shares memory and semaphores with other APIs"); }
};

/// One driver, opened. Making one throws an Error that says why there is no device, if there is none.
class Driver {
 public:
  virtual ~Driver() = default;

  virtual std::vector<DeviceInfo> devices() = 0;
  virtual std::unique_ptr<Backend> start(unsigned index) = 0;
};

}  // namespace doorbell
