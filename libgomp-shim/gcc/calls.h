// libgomp's entry points that the shim takes over, and the seam between its two halves: the small library that is
// preloaded everywhere, and the front that it loads once a process registers device code.
#pragma once

#include <cstddef>
#include <cstdint>

// clang-format off

/// X(result, name, symbol version, parameters, arguments). With libgomp's own versions, exactly the references that
/// would reach libgomp reach the shim, and those of Clang's programs pass it by.
#define DOORBELL_DEVICE_CALLS(X) \
  X(void, GOMP_target_ext, "GOMP_4.5", \
    (int device, void (*region)(void*), std::size_t count, void** addresses, std::size_t* sizes, \
     unsigned short* kinds, unsigned flags, void** depend, void** args), \
    (device, region, count, addresses, sizes, kinds, flags, depend, args)) \
  X(void, GOMP_target_data_ext, "GOMP_4.5", \
    (int device, std::size_t count, void** addresses, std::size_t* sizes, unsigned short* kinds), \
    (device, count, addresses, sizes, kinds)) \
  X(void, GOMP_target_end_data, "GOMP_4.0", (), ()) \
  X(void, GOMP_target_update_ext, "GOMP_4.5", \
    (int device, std::size_t count, void** addresses, std::size_t* sizes, unsigned short* kinds, unsigned flags, \
     void** depend), \
    (device, count, addresses, sizes, kinds, flags, depend)) \
  X(void, GOMP_target_enter_exit_data, "GOMP_4.5", \
    (int device, std::size_t count, void** addresses, std::size_t* sizes, unsigned short* kinds, unsigned flags, \
     void** depend), \
    (device, count, addresses, sizes, kinds, flags, depend)) \
  X(void, GOMP_target, "GOMP_4.0", \
    (int device, void (*region)(void*), const void* unused, std::size_t count, void** addresses, std::size_t* sizes, \
     unsigned char* kinds), \
    (device, region, unused, count, addresses, sizes, kinds)) \
  X(void, GOMP_target_data, "GOMP_4.0", \
    (int device, const void* unused, std::size_t count, void** addresses, std::size_t* sizes, unsigned char* kinds), \
    (device, unused, count, addresses, sizes, kinds)) \
  X(void, GOMP_target_update, "GOMP_4.0", \
    (int device, const void* unused, std::size_t count, void** addresses, std::size_t* sizes, unsigned char* kinds), \
    (device, unused, count, addresses, sizes, kinds)) \
  X(int, omp_get_num_devices, "OMP_4.0", (), ()) \
  X(int, omp_get_num_devices_, "OMP_4.0", (), ()) \
  X(int, omp_get_initial_device, "OMP_4.5", (), ()) \
  X(int, omp_get_initial_device_, "OMP_4.5", (), ()) \
  X(int, omp_get_device_num, "OMP_5.0.2", (), ()) \
  X(int, omp_get_device_num_, "OMP_5.0.2", (), ()) \
  X(int, omp_pause_resource, "OMP_5.0", (int kind, int device), (kind, device)) \
  X(int, omp_pause_resource_, "OMP_5.0", (const int* kind, const int* device), (kind, device)) \
  X(int, omp_pause_resource_all, "OMP_5.0", (int kind), (kind)) \
  X(int, omp_pause_resource_all_, "OMP_5.0", (const int* kind), (kind)) \
  X(const char*, omp_get_uid_from_device, "GOMP_6.0", (int device), (device)) \
  X(void, omp_get_uid_from_device_, "GOMP_6.0", (const char** uid, std::size_t* length, int device), \
    (uid, length, device)) \
  X(void, omp_get_uid_from_device_8_, "GOMP_6.0", (const char** uid, std::size_t* length, std::int64_t device), \
    (uid, length, device)) \
  X(int, omp_get_device_from_uid, "GOMP_6.0", (const char* uid), (uid)) \
  X(int, omp_get_device_from_uid_, "GOMP_6.0", (const char* uid, std::size_t length), (uid, length)) \
  X(void*, omp_target_alloc, "OMP_4.5", (std::size_t bytes, int device), (bytes, device)) \
  X(void, omp_target_free, "OMP_4.5", (void* memory, int device), (memory, device)) \
  X(int, omp_target_is_present, "OMP_4.5", (const void* host, int device), (host, device)) \
  X(int, omp_target_is_accessible, "OMP_5.1.1", (const void* host, std::size_t bytes, int device), \
    (host, bytes, device)) \
  X(void*, omp_get_mapped_ptr, "OMP_5.1.1", (const void* host, int device), (host, device)) \
  X(int, omp_target_associate_ptr, "OMP_4.5", \
    (const void* host, const void* storage, std::size_t bytes, std::size_t offset, int device), \
    (host, storage, bytes, offset, device)) \
  X(int, omp_target_disassociate_ptr, "OMP_4.5", (const void* host, int device), (host, device)) \
  X(int, omp_target_memcpy, "OMP_4.5", \
    (void* to, const void* from, std::size_t bytes, std::size_t to_offset, std::size_t from_offset, int to_device, \
     int from_device), \
    (to, from, bytes, to_offset, from_offset, to_device, from_device)) \
  X(int, omp_target_memcpy_async, "OMP_5.1.1", \
    (void* to, const void* from, std::size_t bytes, std::size_t to_offset, std::size_t from_offset, int to_device, \
     int from_device, int object_count, DependObject* objects), \
    (to, from, bytes, to_offset, from_offset, to_device, from_device, object_count, objects)) \
  X(int, omp_target_memcpy_rect, "OMP_4.5", \
    (void* to, const void* from, std::size_t element_bytes, int dimensions, const std::size_t* volume, \
     const std::size_t* to_offsets, const std::size_t* from_offsets, const std::size_t* to_extents, \
     const std::size_t* from_extents, int to_device, int from_device), \
    (to, from, element_bytes, dimensions, volume, to_offsets, from_offsets, to_extents, from_extents, to_device, \
     from_device)) \
  X(int, omp_target_memcpy_rect_async, "OMP_5.1.1", \
    (void* to, const void* from, std::size_t element_bytes, int dimensions, const std::size_t* volume, \
     const std::size_t* to_offsets, const std::size_t* from_offsets, const std::size_t* to_extents, \
     const std::size_t* from_extents, int to_device, int from_device, int object_count, DependObject* objects), \
    (to, from, element_bytes, dimensions, volume, to_offsets, from_offsets, to_extents, from_extents, to_device, \
     from_device, object_count, objects)) \
  X(void*, omp_target_memset, "GOMP_6.0.1", (void* memory, int value, std::size_t bytes, int device), \
    (memory, value, bytes, device)) \
  X(void*, omp_target_memset_async, "GOMP_6.0.1", \
    (void* memory, int value, std::size_t bytes, int device, int object_count, DependObject* objects), \
    (memory, value, bytes, device, object_count, objects))

// clang-format on

#define DOORBELL_UNWRAP(...) __VA_OPT__(, ) __VA_ARGS__

namespace doorbell::gcc {

/// A flag of GOMP_task.
inline constexpr unsigned task_has_dependences = 8;

/// `omp_depend_t`.
struct DependObject {
  void* address;
  std::uintptr_t kind;
};

/// The arguments of GOMP_offload_register_ver.
struct Registration {
  unsigned version;
  const void* host_table;
  int device_type;
  const void* data;
};

/// What the preloaded library tells the front.
struct Handover {
  /// The definition that code at `caller` would use if the shim were not there, or null.
  void* (*find_next)(const char* name, const char* version, const void* caller);
  /// An address in the program's code, whose libgomp the front will use.
  const void* client;
  /// libgomp has been given device calls already.
  bool libgomp_in_use;
  /// Host tasks with dependences have been made, and the front did not see them.
  bool tasks_missed;
};

struct Front {
  /// Each returns false if the call is libgomp's.
  bool (*register_image)(const Registration& registration);
  bool (*unregister_image)(const Registration& registration);

  /// Whether the device calls are the front's. From the first call on, the answer stays.
  bool (*serves)();
  /// Before a host task with dependences is created, or `taskwait depend` begins.
  void (*before_dependent_task)(void** depend, bool creates_task);
  /// After libgomp has waited for tasks.
  void (*after_wait)();

  /// These take the caller's return address first.
#define DOORBELL_MEMBER(Result, name, version, parameters, arguments) \
  Result (*name)(const void* caller DOORBELL_UNWRAP parameters);  // NOLINT(bugprone-macro-parentheses)
  DOORBELL_DEVICE_CALLS(DOORBELL_MEMBER)
#undef DOORBELL_MEMBER
};

/// The front's one export. Any number of threads may call it; the first one's handover counts.
extern "C" const Front* doorbell_gcc_front(const Handover& handover);

}  // namespace doorbell::gcc
