// The entry points that allocate and copy memory.

#include <sys/mman.h>

#include <utility>

#include "plugin/gomp/entry.h"
#include "plugin/gomp/plugin_device.h"
#include "plugin/gomp/profiling.h"
#include "plugin/gomp/vendor.h"
#include "plugin/images/gcc_devices.h"

namespace doorbell::gomp {
namespace {

constexpr int the_host = -1;
/// A thread that launches kernels is better off with a queue of its own.
constexpr std::size_t max_copies_of_a_region = 8;

/// Runs one operation to completion.
template <class Operation>
void perform(PluginDevice& device, Operation&& operation) {
  device.follow_queues();
  // libgomp holds its device lock during a copy, and a reverse offload takes that lock while its kernel waits. So no
  // copy may queue behind such a kernel, be it the reverse offload's own or another thread's.
  const bool bypass = device.serves_reverse_offload.load(std::memory_order_relaxed);
  if (bypass) device.core.backend().await_foreign_work();
  Session session(device.core, bypass ? Session::Urgency::bypass : Session::Urgency::in_order);
  if (++copies_since_launch > max_copies_of_a_region) session.take_turns();
  operation(session);
  session.run();
}

/// In the pools an overrun would damage a neighbour unnoticed. Other memory is the driver's to judge.
void check_device_range(PluginDevice& device, const void* start, std::size_t bytes) {
  if (start == nullptr) fail("invalid device address: a copy of {} bytes names a null pointer", bytes);
  const std::optional<DeviceRange> allocation = device.core.allocation_at(address_of(start));
  if (allocation && bytes > allocation->address + allocation->bytes - address_of(start)) {
    fail("invalid size: a copy of {} bytes at {} runs past the allocation at {}", bytes, start,
         pointer_to(allocation->address));
  }
}

/// Addresses are unique across a driver's devices, so a program may name a peer's memory as a copy's source.
Device& owner_of(const void* memory, PluginDevice& assumed) {
  for (PluginDevice* device : plugin_devices)
    if (device->core.allocation_at(address_of(memory))) return device->core;
  return assumed.core;
}

/// Whether there is anything to copy. Throws if the program has passed what cannot be right.
bool check_copy(PluginDevice& device, const void* on_device, const void* on_host, std::size_t bytes) {
  if (bytes == 0 || device.host_variables.hold(on_device)) return false;
  check_device_range(device, on_device, bytes);
  if (on_host == nullptr) fail("invalid host address: a copy of {} bytes names a null pointer", bytes);
  if (on_device == on_host && !device.shares_memory)
    fail("invalid host or device address: {} is given as both", on_host);
  return on_device != on_host;
}

int copy_block(int to_number, int from_number, const BlockTransfer& transfer) {
  if (transfer.row_bytes == 0 || transfer.rows == 0 || transfer.slices == 0) return 1;
  const Route route = from_number == the_host ? Route::to_device
                      : to_number == the_host ? Route::to_host
                                              : Route::within_device;
  PluginDevice& device = *plugin_devices[to_number == the_host ? from_number : to_number];
  return succeeds([&] { perform(device, [&](Session& session) { session.copy_block(transfer, route); }); }) ? 1 : 0;
}

BlockTransfer::Side block_side(const void* array, std::size_t byte, std::size_t row, std::size_t slice,
                               std::size_t row_pitch, std::size_t rows_per_slice) {
  const std::size_t slice_pitch = row_pitch * rows_per_slice;
  return {address_of(array) + slice * slice_pitch + row * row_pitch + byte, row_pitch, slice_pitch};
}

bool release_pinned(void* memory) {
  return succeeds([&] { plugin_devices[0]->core.backend().release(MemoryKind::pinned, address_of(memory)); });
}

/// Leaves `memory` null if there is none to be had, which is no failure.
bool allocate_pinned(void** memory, std::size_t bytes) {
  *memory = nullptr;
  return bytes == 0 || succeeds([&] {
           *memory = pointer_to(plugin_devices[0]->core.backend().allocate(MemoryKind::pinned, bytes));
           if (*memory != nullptr && vendor.pinned_memory_is_locked && mlock(*memory, bytes) != 0)
             release_pinned(std::exchange(*memory, nullptr));
         });
}

/// libgomp ends the process if the devices of two plugins both offer pinned memory.
bool offers_pinned_memory() {
  return vendor.architecture == Architecture::nvptx || gcc_devices(Architecture::nvptx).empty();
}

}  // namespace

GOMP_ENTRY void* GOMP_OFFLOAD_alloc(int number, std::size_t bytes) {
  PluginDevice& device = *plugin_devices[number];
  DeviceAddress address = 0;
  succeeds([&] {
    try {
      address = device.core.allocate(bytes);
    } catch (const OutOfMemory&) {
      if (!device.queues.may_be_busy()) throw;
      device.queues.wait();  // Their callbacks free memory.
      address = device.core.allocate(bytes);
    }
    if (profiling()) announce_memory(ProfileEvent::alloc, {address, bytes});
  });
  return pointer_to(address);
}

GOMP_ENTRY bool GOMP_OFFLOAD_free(int number, void* memory) {
  PluginDevice& device = *plugin_devices[number];
  bool is_allocation = true;
  const bool succeeded = device.core.lost() || succeeds([&] {
                           device.follow_queues();
                           const std::optional<DeviceRange> allocation = device.core.allocation_at(address_of(memory));
                           is_allocation = allocation && allocation->address == address_of(memory);
                           if (!is_allocation) return libgomp.error("invalid device address");
                           device.core.release(allocation->address);
                           // A callback's release belongs to no construct of this thread's, which may even be inside a
                           // tool's own callback.
                           if (profiling() && !AsyncQueue::in_callback())
                             announce_memory(ProfileEvent::free, {allocation->address, vendor.profiled_free_bytes});
                         });
  return succeeded && is_allocation;
}

GOMP_ENTRY bool GOMP_OFFLOAD_host2dev(int number, void* to, const void* from, std::size_t bytes) {
  PluginDevice& device = *plugin_devices[number];
  return succeeds([&] {
    if (check_copy(device, to, from, bytes))
      perform(device, [&](Session& session) { session.stream_to_device(address_of(to), from, bytes); });
  });
}

GOMP_ENTRY bool GOMP_OFFLOAD_dev2host(int number, void* to, const void* from, std::size_t bytes) {
  PluginDevice& device = *plugin_devices[number];
  return succeeds([&] {
    if (check_copy(device, from, to, bytes))
      perform(device, [&](Session& session) { session.copy_to_host(to, address_of(from), bytes); });
  });
}

GOMP_ENTRY bool GOMP_OFFLOAD_dev2dev(int number, void* to, const void* from, std::size_t bytes) {
  PluginDevice& device = *plugin_devices[number];
  return bytes == 0 || succeeds([&] {
           check_device_range(device, to, bytes);
           check_device_range(device, from, bytes);
           perform(device, [&](Session& session) {
             session.copy_from_device(address_of(to), owner_of(from, device), address_of(from), bytes);
           });
         });
}

GOMP_ENTRY bool GOMP_OFFLOAD_openacc_async_host2dev(int number, void* to, const void* from, std::size_t bytes,
                                                    AsyncQueue* queue) {
  return succeeds([&] {
    if (check_copy(*plugin_devices[number], to, from, bytes)) queue->copy_to_device(address_of(to), from, bytes);
  });
}

GOMP_ENTRY bool GOMP_OFFLOAD_openacc_async_dev2host(int number, void* to, const void* from, std::size_t bytes,
                                                    AsyncQueue* queue) {
  return succeeds([&] {
    if (check_copy(*plugin_devices[number], from, to, bytes)) queue->copy_to_host(to, address_of(from), bytes);
  });
}

GOMP_ENTRY bool GOMP_OFFLOAD_openacc_async_dev2dev(int number, void* to, const void* from, std::size_t bytes,
                                                   AsyncQueue* queue) {
  return bytes == 0 || succeeds([&] {
           check_device_range(*plugin_devices[number], to, bytes);
           check_device_range(*plugin_devices[number], from, bytes);
           queue->copy_within_device(address_of(to), address_of(from), bytes);
         });
}

GOMP_ENTRY bool GOMP_OFFLOAD_memset(int number, void* memory, int value, std::size_t bytes) {
  PluginDevice& device = *plugin_devices[number];
  return bytes == 0 || succeeds([&] {
           check_device_range(device, memory, bytes);
           perform(device, [&](Session& session) { session.fill({address_of(memory), bytes}, value); });
         });
}

GOMP_ENTRY int GOMP_OFFLOAD_memcpy2d(int to_number, int from_number, std::size_t row_bytes, std::size_t rows, void* to,
                                     std::size_t to_byte, std::size_t to_row, std::size_t to_pitch, const void* from,
                                     std::size_t from_byte, std::size_t from_row, std::size_t from_pitch) {
  return copy_block(to_number, from_number,
                    {block_side(to, to_byte, to_row, 0, to_pitch, rows),
                     block_side(from, from_byte, from_row, 0, from_pitch, rows), row_bytes, rows, 1});
}

GOMP_ENTRY int GOMP_OFFLOAD_memcpy3d(int to_number, int from_number, std::size_t row_bytes, std::size_t rows,
                                     std::size_t slices, void* to, std::size_t to_byte, std::size_t to_row,
                                     std::size_t to_slice, std::size_t to_pitch, std::size_t to_rows, const void* from,
                                     std::size_t from_byte, std::size_t from_row, std::size_t from_slice,
                                     std::size_t from_pitch, std::size_t from_rows) {
  return copy_block(
      to_number, from_number,
      {block_side(to, to_byte, to_row, to_slice, to_pitch, to_rows),
       block_side(from, from_byte, from_row, from_slice, from_pitch, from_rows), row_bytes, rows, slices});
}

GOMP_ENTRY void* GOMP_OFFLOAD_managed_alloc(int number, std::size_t bytes) {
  DeviceAddress address = 0;
  succeeds([&] { address = plugin_devices[number]->core.backend().allocate(MemoryKind::managed, bytes); });
  return pointer_to(address);
}

GOMP_ENTRY bool GOMP_OFFLOAD_managed_free(int number, void* memory) {
  return succeeds([&] { plugin_devices[number]->core.backend().release(MemoryKind::managed, address_of(memory)); });
}

GOMP_CHOSEN_ENTRY(page_locked_host_alloc) { return offers_pinned_memory() ? entry_point(allocate_pinned) : nullptr; }

GOMP_CHOSEN_ENTRY(page_locked_host_free) { return offers_pinned_memory() ? entry_point(release_pinned) : nullptr; }

GOMP_ENTRY int GOMP_OFFLOAD_is_accessible_ptr(int number, const void* memory, std::size_t bytes) {
  PluginDevice& device = *plugin_devices[number];
  bool accessible = device.shares_memory;
  succeeds([&] { accessible = accessible || device.core.backend().is_accessible({address_of(memory), bytes}); });
  return accessible ? 1 : 0;
}

}  // namespace doorbell::gomp
