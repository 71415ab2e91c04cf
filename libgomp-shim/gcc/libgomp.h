#pragma once

#include <cstddef>

#include "libgomp-shim/gcc/calls.h"

namespace doorbell::gcc {

/// Device numbers with a meaning of their own in libgomp's GOMP_* calls.
namespace gomp_device {
inline constexpr int from_icv = -1;
inline constexpr int host = -2;
inline constexpr int invalid = -4;        ///< In the routines too.
inline constexpr int named_default = -5;  ///< In the routines too.
}  // namespace gomp_device

/// Flags of the GOMP_target_* calls.
namespace gomp_flag {
inline constexpr unsigned nowait = 1;
inline constexpr unsigned exit_data = 2;
}  // namespace gomp_flag

/// The `device_type` of a Registration.
namespace gomp_type {
inline constexpr int nvptx = 5;
inline constexpr int gcn = 8;
}  // namespace gomp_type

/// The program's host runtime, past the shim.
struct Libgomp {
  explicit Libgomp(const Handover& handover);

  void (*register_image)(unsigned version, const void* host_table, int device_type, const void* data);
  void (*target)(int device, void (*region)(void*), std::size_t count, void** addresses, std::size_t* sizes,
                 unsigned short* kinds, unsigned flags, void** depend, void** args);
  void (*target_update)(int device, std::size_t count, void** addresses, std::size_t* sizes, unsigned short* kinds,
                        unsigned flags, void** depend);
  void (*target_enter_exit)(int device, std::size_t count, void** addresses, std::size_t* sizes, unsigned short* kinds,
                            unsigned flags, void** depend);
  void (*task)(void (*body)(void*), void* data, void* copy, long bytes, long alignment, bool deferrable, unsigned flags,
               void** depend, int priority, void* event);
  void (*taskwait_depend)(void** depend);
  void (*complete_target_task)(void* task);

  int (*level)();
  int (*in_final)();
  int (*cancellation)();
  int (*default_device)();
  int (*device_count)();
  int (*pause_host)(int kind);

  /// Up to libgomp 13, a pointer with no mapping is null on the device; later it keeps its value.
  bool nulls_unmapped_pointers = false;
  /// It knows iterators in map clauses, and calls the null pointer neither present nor accessible.
  bool is_16_or_later = false;
  /// Tasks are libgomp's own, and not those of LLVM's libomp, which comes first in some processes.
  bool owns_tasks = false;
  /// It has no barrier besides those that the shim interposes.
  bool waits_are_known = false;
  bool tasks_missed;
};

/// Set once, by `adopt_libgomp`, before any other part of the front runs.
extern const Libgomp* libgomp;
void adopt_libgomp(const Handover& handover);

/// Loads Doorbell's plugins from the folder of this library, so that libgomp will take those whatever the library path
/// says. Returns false if it has taken others already.
bool load_own_plugins();

}  // namespace doorbell::gcc
