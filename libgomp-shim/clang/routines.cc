// OpenMP's device routines, and LLVM's own allocation routines that libomp's allocators are built on.
#include "libgomp-shim/mapping/routines.h"

#include <cerrno>
#include <cstdlib>
#include <functional>
#include <mutex>
#include <set>
#include <utility>
#include <vector>

#include "libgomp-shim/clang/guard.h"
#include "libgomp-shim/clang/host_tasks.h"
#include "libgomp-shim/clang/libomp.h"
#include "libgomp-shim/mapping/devices.h"
#include "plugin/core/events.h"

namespace doorbell::clang {
namespace {

constexpr int invalid_device = -2;

/// An `omp_depend_t`. The element before the first holds their number in its address.
using DependObject = const TaskDependence*;

void run_as_task(int count, const DependObject* objects, std::function<void()> work) {
  std::vector<TaskDependence> list;
  for (int i = 0; i < count; ++i) list.insert(list.end(), objects[i], objects[i] + objects[i][-1].address);
  defer_to_helper({nullptr, libomp().this_thread(nullptr)}, Dependences(list),
                  [work = std::move(work)](std::int32_t /*thread*/) { guarded(work); });
}

void check_asynchronous(const char* routine, int status) {
  if (status != 0) fail("{} was given a range or a device that is not valid", routine);
}

/// Drivers free each kind of memory in its own way, and not all of them notice the wrong one.
struct SpecialMemory {
  std::mutex mutex;
  std::set<std::pair<MemoryKind, void*>> live;
};

/// Never destroyed, since programs free from exit handlers.
SpecialMemory& special_memory() {
  static auto* const all = new SpecialMemory;
  return *all;
}

void* allocate_special(MemoryKind kind, std::size_t bytes, int device) {
  return guarded([&]() -> void* {
    if (bytes == 0) return nullptr;
    if (mapping::is_host(device)) return std::malloc(bytes);
    mapping::Target* const target = mapping::find_target(device);
    void* const memory = target ? pointer_to(target->device().backend().allocate(kind, bytes)) : nullptr;
    const std::lock_guard lock(special_memory().mutex);
    if (memory) special_memory().live.emplace(kind, memory);
    return memory;
  });
}

void free_special(MemoryKind kind, void* memory, int device) {
  guarded([&] {
    if (!memory || mapping::is_host(device)) return std::free(memory);
    mapping::Target* const target = mapping::find_target(device);
    if (!target) return;
    if (const std::lock_guard lock(special_memory().mutex); special_memory().live.erase({kind, memory}) == 0)
      fail("{} is freed as {} memory, but was not allocated as such or has been freed", memory,
           kind == MemoryKind::pinned ? "host" : "shared");
    target->device().backend().release(kind, address_of(memory));
  });
}

}  // namespace

/// Tells observers, until the end of the entry point, whose transfers and allocations they see.
#define ANNOUNCE(device)      \
  const ConstructScope scope( \
      {.kind = ConstructKind::routine, .return_address = __builtin_return_address(0), .routine = __func__}, device)

DOORBELL_ENTRY int omp_get_num_devices() { return guarded(mapping::device_count); }
/// libomp looks for this one before it looks for the next library's omp_get_num_devices, which may be libgomp's.
DOORBELL_ENTRY int __tgt_get_num_devices() { return guarded(mapping::device_count); }
DOORBELL_ENTRY int omp_get_initial_device() { return guarded(mapping::device_count); }
DOORBELL_ENTRY int omp_get_device_num() { return guarded(mapping::device_count); }

DOORBELL_ENTRY const char* omp_get_uid_from_device(int device) {
  return guarded([&] { return mapping::uid_of(device); });
}

DOORBELL_ENTRY int omp_get_device_from_uid(const char* uid) {
  return guarded([&] {
    const int device = uid ? mapping::device_with_uid(uid).value_or(invalid_device) : invalid_device;
    return device == mapping::initial_device ? mapping::device_count() : device;
  });
}

/// libomp calls this for omp_pause_resource on a device, and with a negative number for all of them.
DOORBELL_ENTRY int tgt_pause_resource(int /*kind*/, int device) {
  return guarded([&] { return device >= 0 ? mapping::pause_device(device) : mapping::pause_devices(); });
}

DOORBELL_ENTRY void* omp_target_alloc(std::size_t bytes, int device) {
  ANNOUNCE(device);
  return guarded([&] { return mapping::target_alloc(bytes, device); });
}

DOORBELL_ENTRY void omp_target_free(void* memory, int device) {
  ANNOUNCE(device);
  guarded([&] { mapping::target_free(memory, device); });
}

DOORBELL_ENTRY int omp_target_is_present(const void* host, int device) {
  return guarded([&] { return host && mapping::target_is_present(host, device); });
}

DOORBELL_ENTRY int omp_target_is_accessible(const void* host, std::size_t bytes, int device) {
  return guarded([&] { return mapping::target_is_accessible(host, bytes, device); });
}

DOORBELL_ENTRY void* omp_get_mapped_ptr(const void* host, int device) {
  return guarded([&] { return mapping::get_mapped_ptr(host, device); });
}

DOORBELL_ENTRY int omp_target_associate_ptr(const void* host, const void* storage, std::size_t bytes,
                                            std::size_t offset, int device) {
  ANNOUNCE(device);
  return guarded([&] { return mapping::target_associate_ptr(host, storage, bytes, offset, device); });
}

DOORBELL_ENTRY int omp_target_disassociate_ptr(const void* host, int device) {
  ANNOUNCE(device);
  return guarded([&] { return mapping::target_disassociate_ptr(host, device); });
}

DOORBELL_ENTRY int omp_target_memcpy(void* to, const void* from, std::size_t bytes, std::size_t to_offset,
                                     std::size_t from_offset, int to_device, int from_device) {
  ANNOUNCE(to_device);
  return guarded(
      [&] { return mapping::target_memcpy(to, from, bytes, to_offset, from_offset, to_device, from_device); });
}

DOORBELL_ENTRY int omp_target_memcpy_async(void* to, const void* from, std::size_t bytes, std::size_t to_offset,
                                           std::size_t from_offset, int to_device, int from_device, int count,
                                           const DependObject* objects) {
  if (!to || !from) return EINVAL;
  guarded([&] {
    run_as_task(count, objects, [=] {
      check_asynchronous("omp_target_memcpy_async",
                         mapping::target_memcpy(to, from, bytes, to_offset, from_offset, to_device, from_device));
    });
  });
  return 0;
}

DOORBELL_ENTRY int omp_target_memcpy_rect(void* to, const void* from, std::size_t element_bytes, int dimensions,
                                          const std::size_t* volume, const std::size_t* to_offsets,
                                          const std::size_t* from_offsets, const std::size_t* to_extents,
                                          const std::size_t* from_extents, int to_device, int from_device) {
  ANNOUNCE(to_device);
  const mapping::Rectangle rectangle{element_bytes, dimensions, volume,      to_offsets,
                                     from_offsets,  to_extents, from_extents};
  return guarded([&] { return mapping::target_memcpy_rect(to, from, rectangle, to_device, from_device); });
}

DOORBELL_ENTRY int omp_target_memcpy_rect_async(void* to, const void* from, std::size_t element_bytes, int dimensions,
                                                const std::size_t* volume, const std::size_t* to_offsets,
                                                const std::size_t* from_offsets, const std::size_t* to_extents,
                                                const std::size_t* from_extents, int to_device, int from_device,
                                                int count, const DependObject* objects) {
  // Such a call copies nothing: it asks for the most dimensions, or is wrong.
  if (!to || !from || dimensions < 1)
    return omp_target_memcpy_rect(to, from, element_bytes, dimensions, volume, to_offsets, from_offsets, to_extents,
                                  from_extents, to_device, from_device);
  guarded([&] {
    const mapping::KeptRectangle kept(
        {element_bytes, dimensions, volume, to_offsets, from_offsets, to_extents, from_extents});
    run_as_task(count, objects, [=] {
      check_asynchronous("omp_target_memcpy_rect_async",
                         mapping::target_memcpy_rect(to, from, kept.view(), to_device, from_device));
    });
  });
  return 0;
}

DOORBELL_ENTRY void* omp_target_memset(void* memory, int value, std::size_t bytes, int device) {
  ANNOUNCE(device);
  return memory ? guarded([&] { return mapping::target_memset(memory, value, bytes, device); }) : nullptr;
}

DOORBELL_ENTRY void* omp_target_memset_async(void* memory, int value, std::size_t bytes, int device, int count,
                                             const DependObject* objects) {
  if (memory)
    guarded([&] { run_as_task(count, objects, [=] { mapping::target_memset(memory, value, bytes, device); }); });
  return memory;
}

DOORBELL_ENTRY void* llvm_omp_target_alloc_device(std::size_t bytes, int device) {
  return guarded([&] { return mapping::target_alloc(bytes, device); });
}
DOORBELL_ENTRY void llvm_omp_target_free_device(void* memory, int device) {
  guarded([&] { mapping::target_free(memory, device); });
}

DOORBELL_ENTRY void* llvm_omp_target_alloc_host(std::size_t bytes, int device) {
  return allocate_special(MemoryKind::pinned, bytes, device);
}
DOORBELL_ENTRY void llvm_omp_target_free_host(void* memory, int device) {
  free_special(MemoryKind::pinned, memory, device);
}

DOORBELL_ENTRY void* llvm_omp_target_alloc_shared(std::size_t bytes, int device) {
  return allocate_special(MemoryKind::managed, bytes, device);
}
DOORBELL_ENTRY void llvm_omp_target_free_shared(void* memory, int device) {
  free_special(MemoryKind::managed, memory, device);
}

/// Only a kernel has dynamic shared memory.
DOORBELL_ENTRY void* llvm_omp_target_dynamic_shared_alloc() { return nullptr; }

}  // namespace doorbell::clang
