// The part of CUDA's driver API that deals in other APIs' objects. Only programs that use those look it up.
#pragma once

#include <array>

#include "plugin/cuda/api.h"

namespace doorbell::cuda {

using ExternalMemoryHandle = struct CUextMemory_st*;
using ExternalSemaphoreHandle = struct CUextSemaphore_st*;
using AllocationHandle = std::uint64_t;

/// The union in the two descriptors below, whose longest member is for Windows.
struct alignas(8) FileHandle {
  int descriptor;
  std::array<int, 3> unused{};
};

/// CUDA_EXTERNAL_MEMORY_HANDLE_DESC.
struct MemoryImport {
  enum Type : int { opaque_file = 1, dma_buf = 9 };
  Type type;
  FileHandle file;
  std::uint64_t bytes;
  unsigned is_dedicated;
  std::array<unsigned, 16> reserved{};
};

/// CUDA_EXTERNAL_MEMORY_BUFFER_DESC.
struct MemoryView {
  std::uint64_t offset;
  std::uint64_t bytes;
  std::array<unsigned, 17> reserved{};
};

/// CUDA_EXTERNAL_SEMAPHORE_HANDLE_DESC.
struct SemaphoreImport {
  enum Type : int { opaque_file = 1, timeline_file = 9 };
  Type type;
  FileHandle file;
  std::array<unsigned, 17> reserved{};
};

/// CUDA_EXTERNAL_SEMAPHORE_SIGNAL_PARAMS and CUDA_EXTERNAL_SEMAPHORE_WAIT_PARAMS, which agree as far as we use them.
struct SemaphoreOperation {
  std::uint64_t value;
  std::array<std::uint64_t, 17> unused{};
};

/// CUmemLocation.
struct Location {
  int is_device = 1;
  int device;
};

/// CUmemAllocationProp.
struct AllocationProperties {
  int is_pinned = 1;
  int handle_types;
  Location location;
  std::array<std::uint64_t, 2> unused{};
};

/// CUmemAccessDesc.
struct Access {
  Location location;
  int reads_and_writes = 3;
};

static_assert(sizeof(MemoryImport) == 104 && sizeof(MemoryView) == 88 && sizeof(SemaphoreImport) == 96 &&
              sizeof(SemaphoreOperation) == 144 && sizeof(AllocationProperties) == 32);

inline constexpr int shareable_as_file = 1;

struct SharingApi {
  Call<> synchronize{"cuCtxSynchronize"};

  Call<ExternalMemoryHandle*, const MemoryImport*> import_memory{"cuImportExternalMemory"};
  Call<DeviceAddress*, ExternalMemoryHandle, const MemoryView*> map_imported{"cuExternalMemoryGetMappedBuffer"};
  Call<ExternalMemoryHandle> destroy_imported{"cuDestroyExternalMemory"};

  Call<std::size_t*, const AllocationProperties*, int> granularity{"cuMemGetAllocationGranularity"};
  Call<AllocationHandle*, std::size_t, const AllocationProperties*, std::uint64_t> create{"cuMemCreate"};
  Call<AllocationHandle> release{"cuMemRelease"};
  Call<DeviceAddress*, std::size_t, std::size_t, DeviceAddress, std::uint64_t> reserve{"cuMemAddressReserve"};
  Call<DeviceAddress, std::size_t> unreserve{"cuMemAddressFree"};
  Call<DeviceAddress, std::size_t, std::size_t, AllocationHandle, std::uint64_t> map{"cuMemMap"};
  Call<DeviceAddress, std::size_t> unmap{"cuMemUnmap"};
  Call<DeviceAddress, std::size_t, const Access*, std::size_t> grant{"cuMemSetAccess"};
  Call<int*, AllocationHandle, int, std::uint64_t> export_file{"cuMemExportToShareableHandle"};

  using SemaphoreCall = Call<const ExternalSemaphoreHandle*, const SemaphoreOperation*, unsigned, StreamHandle>;
  Call<ExternalSemaphoreHandle*, const SemaphoreImport*> import_semaphore{"cuImportExternalSemaphore"};
  SemaphoreCall wait{"cuWaitExternalSemaphoresAsync"};
  SemaphoreCall signal{"cuSignalExternalSemaphoresAsync"};
  Call<ExternalSemaphoreHandle> destroy_semaphore{"cuDestroyExternalSemaphore"};
};

}  // namespace doorbell::cuda
