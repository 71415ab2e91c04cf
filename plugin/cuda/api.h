// The part of CUDA's driver API that we call, declared here so that the build needs no CUDA toolkit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "plugin/core/memory.h"

namespace doorbell::cuda {

using ContextHandle = struct CUctx_st*;
using EventHandle = struct CUevent_st*;
using FunctionHandle = struct CUfunc_st*;
using LinkHandle = struct CUlinkState_st*;
using ModuleHandle = struct CUmod_st*;
using StreamHandle = struct CUstream_st*;

enum class Result : int {
  success = 0,
  invalid_value = 1,
  out_of_memory = 2,
  no_device = 100,
  memory_uncorrectable = 214,
  link_uncorrectable = 220,
  unsupported_ptx_version = 222,
  contained = 226,
  not_found = 500,
  not_ready = 600,
  illegal_address = 700,
  launch_timeout = 702,
  failed_assertion = 710,
  hardware_stack_error = 714,
  launch_failed = 719,
  tensor_memory_leak = 721,
  mps_client_terminated = 810,
  external_device = 911,
};

enum class DeviceAttribute : int {
  max_threads_per_block = 1,
  clock_kilohertz = 13,
  multiprocessors = 16,
  drives_display = 17,  ///< Kernels have a time limit.
  integrated = 18,
  compute_mode = 20,
  max_threads_per_multiprocessor = 39,
  capability_major = 75,
  capability_minor = 76,
  shared_bytes_per_multiprocessor = 81,
  registers_per_multiprocessor = 82,
  pageable_memory_access = 88,
  stream_memory_operations = 122,
  mps_enabled = 133,
};

enum class ComputeMode : int { shared = 0, prohibited = 2, exclusive_process = 3 };

enum class FunctionAttribute : int {
  max_threads_per_block = 0,
  shared_bytes = 1,
  local_bytes = 3,
  registers = 4,
  max_dynamic_shared_bytes = 8,
};

enum class PointerAttribute : int { memory_type = 2, device_pointer = 3, range_start = 11, range_bytes = 12 };
enum class MemoryType : unsigned { none = 0, host = 1, unified = 4 };
enum class JitOption : int { error_log = 5, error_log_bytes = 6, optimisation_level = 7, threads = 34 };
enum class Limit : int { stack_bytes = 0, output_bytes = 1, heap_bytes = 2 };

inline constexpr int jit_input_ptx = 1;
inline constexpr unsigned stream_non_blocking = 1;
inline constexpr unsigned event_without_timing = 2;
inline constexpr unsigned host_memory_portable_and_mapped = 1 | 2;
inline constexpr unsigned managed_for_any_stream = 1;
inline constexpr unsigned wait_until_at_least = 0;
inline constexpr std::uintptr_t launch_buffer = 1;
inline constexpr std::uintptr_t launch_buffer_size = 2;

/// The stream that CUDA code uses when it names none.
inline StreamHandle default_stream() { return pointer_to<CUstream_st>(1); }

/// CUDA_MEMCPY3D.
struct BlockCopy {
  struct Side {
    std::size_t x = 0, y = 0, z = 0, level_of_detail = 0;
    MemoryType type = MemoryType::unified;
    void* host = nullptr;
    DeviceAddress address = 0;
    void* array = nullptr;
    void* reserved = nullptr;
    std::size_t row_pitch = 0;
    std::size_t rows_per_slice = 0;
  };
  Side from, to;
  std::size_t row_bytes = 0, rows = 0, slices = 0;
};

/// Whether the error is a kernel's, after which the context is lost.
bool is_fault(Result result);
std::string describe(Result result);
/// Throws a DeviceFault or a DriverError.
[[noreturn]] void raise(const char* call, Result result);

/// Null where the driver lacks it. Throws if there is no driver.
void* find_entry(const char* name);

/// A driver function, looked up when it is constructed and checked on every call.
template <class... Args>
class Call {
 public:
  explicit Call(const char* name) : name_(name), entry_(reinterpret_cast<Result (*)(Args...)>(find_entry(name))) {}

  bool exists() const { return entry_ != nullptr; }
  [[nodiscard]] Result unchecked(Args... args) const { return exists() ? entry_(args...) : Result::not_found; }

  void operator()(Args... args) const { check(unchecked(args...)); }

  /// False if the driver answers `expected`.
  [[nodiscard]] bool unless(Result expected, Args... args) const {
    const Result result = unchecked(args...);
    if (result == expected) return false;
    check(result);
    return true;
  }

  /// For destructors: the context may be lost, or the driver shut down already.
  void if_possible(Args... args) const { static_cast<void>(unchecked(args...)); }

 private:
  void check(Result result) const {
    if (result != Result::success) [[unlikely]]
      raise(name_, result);
  }

  const char* name_;
  Result (*entry_)(Args...);
};

struct Api {
  Call<unsigned> init{"cuInit"};
  Call<int*> driver_version{"cuDriverGetVersion"};
  Call<Result, const char**> error_string{"cuGetErrorString"};

  Call<int*> device_count{"cuDeviceGetCount"};
  Call<int*, int> device{"cuDeviceGet"};
  Call<int*, DeviceAttribute, int> device_attribute{"cuDeviceGetAttribute"};
  Call<char*, int, int> device_name{"cuDeviceGetName"};
  Call<char*, int, int> device_pci_address{"cuDeviceGetPCIBusId"};
  Call<std::uint8_t*, int> device_uuid{"cuDeviceGetUuid"};
  Call<std::uint8_t*, int> partition_uuid{"cuDeviceGetUuid_v2"};
  Call<std::size_t*, int> device_memory{"cuDeviceTotalMem_v2"};

  Call<ContextHandle*, int> retain_primary_context{"cuDevicePrimaryCtxRetain"};
  Call<ContextHandle*> current_context{"cuCtxGetCurrent"};
  Call<ContextHandle> set_current_context{"cuCtxSetCurrent"};
  Call<int, unsigned*, int*> primary_context_state{"cuDevicePrimaryCtxGetState"};
  Call<ContextHandle, unsigned long long*> context_number{"cuCtxGetId"};
  Call<int*> current_device{"cuCtxGetDevice"};
  Call<std::size_t*, Limit> limit{"cuCtxGetLimit"};
  Call<Limit, std::size_t> set_limit{"cuCtxSetLimit"};

  Call<DeviceAddress*, std::size_t> allocate{"cuMemAlloc_v2"};
  Call<DeviceAddress*, std::size_t, unsigned> allocate_managed{"cuMemAllocManaged"};
  Call<DeviceAddress*, std::size_t, unsigned> allocate_pinned{"cuMemHostAlloc"};
  Call<DeviceAddress> release{"cuMemFree_v2"};
  Call<DeviceAddress> release_pinned{"cuMemFreeHost"};
  Call<void*, std::size_t, unsigned> pin{"cuMemHostRegister_v2"};
  Call<DeviceAddress*, void*, unsigned> pinned_address{"cuMemHostGetDevicePointer_v2"};
  Call<void*> unpin{"cuMemHostUnregister"};
  Call<std::size_t*, std::size_t*> memory_usage{"cuMemGetInfo_v2"};
  Call<unsigned, const PointerAttribute*, void**, DeviceAddress> pointer_attributes{"cuPointerGetAttributes"};
  Call<DeviceAddress, DeviceAddress, std::size_t, StreamHandle> copy{"cuMemcpyAsync"};
  Call<const BlockCopy*, StreamHandle> copy_block{"cuMemcpy3DAsync_v2"};
  Call<DeviceAddress, std::uint8_t, std::size_t, StreamHandle> fill{"cuMemsetD8Async"};

  Call<unsigned, JitOption*, void**, LinkHandle*> link_create{"cuLinkCreate_v2"};
  Call<LinkHandle, int, const void*, std::size_t, const char*, unsigned, JitOption*, void**> link_add{
      "cuLinkAddData_v2"};
  Call<LinkHandle, const char**, std::size_t*> link_complete{"cuLinkComplete"};
  Call<LinkHandle> link_destroy{"cuLinkDestroy"};
  Call<ModuleHandle*, const void*> module_load{"cuModuleLoadData"};
  Call<ModuleHandle> module_unload{"cuModuleUnload"};
  Call<FunctionHandle*, ModuleHandle, const char*> module_function{"cuModuleGetFunction"};
  Call<DeviceAddress*, std::size_t*, ModuleHandle, const char*> module_variable{"cuModuleGetGlobal_v2"};
  Call<int*, FunctionAttribute, FunctionHandle> function_attribute{"cuFuncGetAttribute"};
  Call<FunctionHandle, FunctionAttribute, int> set_function_attribute{"cuFuncSetAttribute"};
  Call<FunctionHandle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, StreamHandle, void**,
       const void**>
      launch{"cuLaunchKernel"};

  Call<StreamHandle*, unsigned> stream_create{"cuStreamCreate"};
  Call<StreamHandle> stream_destroy{"cuStreamDestroy_v2"};
  Call<StreamHandle> stream_query{"cuStreamQuery"};
  Call<StreamHandle> stream_synchronize{"cuStreamSynchronize"};
  Call<StreamHandle, DeviceAddress, std::uint64_t, unsigned> stream_write{"cuStreamWriteValue64_v2"};
  Call<StreamHandle, DeviceAddress, std::uint64_t, unsigned> stream_wait{"cuStreamWaitValue64_v2"};
  Call<StreamHandle, EventHandle, unsigned> stream_wait_event{"cuStreamWaitEvent"};

  Call<EventHandle*, unsigned> event_create{"cuEventCreate"};
  Call<EventHandle> event_destroy{"cuEventDestroy_v2"};
  Call<EventHandle, StreamHandle> event_record{"cuEventRecord"};
  Call<EventHandle> event_synchronize{"cuEventSynchronize"};
  Call<EventHandle> event_query{"cuEventQuery"};
};

/// Opens the driver at the first call. Throws if there is none.
const Api& api();

/// 0 where the driver is too old to know the attribute.
int device_attribute(int device, DeviceAttribute attribute);

}  // namespace doorbell::cuda
