#include "libgomp-shim/mapping/routines.h"

#include <cerrno>
#include <climits>
#include <cstring>
#include <exception>
#include <memory>
#include <string_view>
#include <vector>

#include "libgomp-shim/gcc/libgomp.h"
#include "libgomp-shim/gcc/served.h"
#include "libgomp-shim/gcc/tasks.h"
#include "libgomp-shim/mapping/devices.h"
#include "plugin/core/events.h"

namespace doorbell::gcc::served {
namespace {

/// For a routine that touches device memory.
int ordered_device(int device) {
  await_earlier_transfers();
  return routine_device(device);
}

/// Where a device shares the host's memory, libgomp's `omp_target_alloc` hands out that, and programs read it there.
/// So `memory`, said to be on `device`, is the host's unless the driver knows it.
int owner_of(const void* memory, int device) {
  const mapping::Target* const target = mapping::is_host(device) ? nullptr : mapping::find_target(device);
  if (!target || !target->shares_memory()) return device;
  return memory && target->device().backend().is_accessible({address_of(memory), 1}) ? device : mapping::initial_device;
}

ConstructScope announce(const char* routine, const void* caller, int device) {
  return {{.kind = ConstructKind::routine, .return_address = caller, .routine = routine}, device};
}

bool is_valid(int device) { return mapping::is_host(device) || mapping::find_target(device) != nullptr; }

/// Runs `work` as a host task behind the depend objects.
template <class Work>
void as_task(int object_count, DependObject* objects, Work work) {
  std::vector<void*> depend{nullptr, pointer_to(object_count), nullptr, nullptr, nullptr};
  const bool has_objects = object_count > 0 && objects;
  if (has_objects) {
    for (DependObject& object : std::span(objects, object_count)) depend.push_back(&object);
    before_dependent_task(depend.data(), true);
  }
  const auto body = [](void* data) noexcept {
    try {
      const std::unique_ptr<Work> owned(*static_cast<Work**>(data));
      if ((*owned)() != 0) fail("the arguments of an asynchronous copy describe no valid range");
    } catch (const std::exception& error) {
      fatal(error.what());
    }
  };
  Work* data = new Work(std::move(work));
  libgomp->task(body, static_cast<void*>(&data), nullptr, sizeof(void*), alignof(void*), true,
                has_objects ? task_has_dependences : 0, depend.data(), 0, nullptr);
}

int device_from_uid(std::string_view uid) { return mapping::device_with_uid(uid).value_or(gomp_device::invalid); }

}  // namespace

int omp_get_num_devices(const void*) { return mapping::device_count(); }
int omp_get_num_devices_(const void*) { return mapping::device_count(); }
int omp_get_initial_device(const void*) { return mapping::device_count(); }
int omp_get_initial_device_(const void*) { return mapping::device_count(); }
int omp_get_device_num(const void*) { return mapping::device_count(); }
int omp_get_device_num_(const void*) { return mapping::device_count(); }

int omp_pause_resource(const void*, int kind, int device) {
  device = routine_device(device);
  return mapping::is_host(device) ? libgomp->pause_host(kind) : mapping::pause_device(device);
}

int omp_pause_resource_(const void* caller, const int* kind, const int* device) {
  return omp_pause_resource(caller, *kind, *device);
}

int omp_pause_resource_all(const void*, int kind) {
  const int status = libgomp->pause_host(kind);
  return status != 0 ? status : mapping::pause_devices();
}

int omp_pause_resource_all_(const void* caller, const int* kind) { return omp_pause_resource_all(caller, *kind); }

const char* omp_get_uid_from_device(const void*, int device) {
  if (device == gomp_device::named_default) device = libgomp->default_device();
  return mapping::uid_of(device);
}

void omp_get_uid_from_device_(const void* caller, const char** uid, std::size_t* length, int device) {
  *uid = omp_get_uid_from_device(caller, device);
  *length = *uid ? std::strlen(*uid) : 0;
}

void omp_get_uid_from_device_8_(const void* caller, const char** uid, std::size_t* length, std::int64_t device) {
  omp_get_uid_from_device_(caller, uid, length, static_cast<int>(device));
}

int omp_get_device_from_uid(const void*, const char* uid) { return uid ? device_from_uid(uid) : gomp_device::invalid; }

int omp_get_device_from_uid_(const void*, const char* uid, std::size_t length) {
  return device_from_uid({uid, length});
}

void* omp_target_alloc(const void* caller, std::size_t bytes, int device) {
  const ConstructScope scope = announce(__func__, caller, device);
  return mapping::target_alloc(bytes, owner_of(nullptr, routine_device(device)));
}

void omp_target_free(const void* caller, void* memory, int device) {
  const ConstructScope scope = announce(__func__, caller, device);
  mapping::target_free(memory, owner_of(memory, ordered_device(device)));
}

int omp_target_is_present(const void*, const void* host, int device) {
  if (!host) return !libgomp->is_16_or_later;
  return mapping::target_is_present(host, ordered_device(device));
}

int omp_target_is_accessible(const void*, const void* host, std::size_t bytes, int device) {
  if (libgomp->is_16_or_later && (!host || bytes == 0)) return 0;
  return mapping::target_is_accessible(host, bytes, routine_device(device));
}

void* omp_get_mapped_ptr(const void*, const void* host, int device) {
  return mapping::get_mapped_ptr(host, ordered_device(device));
}

int omp_target_associate_ptr(const void*, const void* host, const void* storage, std::size_t bytes, std::size_t offset,
                             int device) {
  device = ordered_device(device);
  if (const mapping::Target* target = mapping::find_target(device); target && target->shares_memory()) return EINVAL;
  return mapping::target_associate_ptr(host, storage, bytes, offset, device);
}

int omp_target_disassociate_ptr(const void*, const void* host, int device) {
  return mapping::target_disassociate_ptr(host, ordered_device(device));
}

int omp_target_memcpy(const void* caller, void* to, const void* from, std::size_t bytes, std::size_t to_offset,
                      std::size_t from_offset, int to_device, int from_device) {
  const ConstructScope scope = announce(__func__, caller, to_device);
  return mapping::target_memcpy(to, from, bytes, to_offset, from_offset, owner_of(to, ordered_device(to_device)),
                                owner_of(from, routine_device(from_device)));
}

int omp_target_memcpy_async(const void*, void* to, const void* from, std::size_t bytes, std::size_t to_offset,
                            std::size_t from_offset, int to_device, int from_device, int object_count,
                            DependObject* objects) {
  to_device = owner_of(to, ordered_device(to_device));
  from_device = owner_of(from, routine_device(from_device));
  if (!is_valid(to_device) || !is_valid(from_device)) return EINVAL;
  as_task(object_count, objects,
          [=] { return mapping::target_memcpy(to, from, bytes, to_offset, from_offset, to_device, from_device); });
  return 0;
}

int omp_target_memcpy_rect(const void* caller, void* to, const void* from, std::size_t element_bytes, int dimensions,
                           const std::size_t* volume, const std::size_t* to_offsets, const std::size_t* from_offsets,
                           const std::size_t* to_extents, const std::size_t* from_extents, int to_device,
                           int from_device) {
  const ConstructScope scope = announce(__func__, caller, to_device);
  return mapping::target_memcpy_rect(
      to, from, {element_bytes, dimensions, volume, to_offsets, from_offsets, to_extents, from_extents},
      owner_of(to, ordered_device(to_device)), owner_of(from, routine_device(from_device)));
}

int omp_target_memcpy_rect_async(const void*, void* to, const void* from, std::size_t element_bytes, int dimensions,
                                 const std::size_t* volume, const std::size_t* to_offsets,
                                 const std::size_t* from_offsets, const std::size_t* to_extents,
                                 const std::size_t* from_extents, int to_device, int from_device, int object_count,
                                 DependObject* objects) {
  if (!to && !from) return INT_MAX;  // Asks how many dimensions are supported.
  to_device = owner_of(to, ordered_device(to_device));
  from_device = owner_of(from, routine_device(from_device));
  if (!to || !from || dimensions < 1 || !is_valid(to_device) || !is_valid(from_device)) return EINVAL;
  const mapping::KeptRectangle kept(
      {element_bytes, dimensions, volume, to_offsets, from_offsets, to_extents, from_extents});
  as_task(object_count, objects,
          [=] { return mapping::target_memcpy_rect(to, from, kept.view(), to_device, from_device); });
  return 0;
}

void* omp_target_memset(const void* caller, void* memory, int value, std::size_t bytes, int device) {
  const ConstructScope scope = announce(__func__, caller, device);
  return mapping::target_memset(memory, value, bytes, owner_of(memory, ordered_device(device)));
}

void* omp_target_memset_async(const void*, void* memory, int value, std::size_t bytes, int device, int object_count,
                              DependObject* objects) {
  device = owner_of(memory, ordered_device(device));
  as_task(object_count, objects, [=] {
    mapping::target_memset(memory, value, bytes, device);
    return 0;
  });
  return memory;
}

}  // namespace doorbell::gcc::served
