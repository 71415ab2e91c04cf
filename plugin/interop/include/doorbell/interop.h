/* Shares memory and semaphores between OpenMP target regions and Vulkan, CUDA or other processes.
   Link with -ldoorbell-interop, and run on Doorbell. Every function may be called from any thread. */
#ifndef DOORBELL_INTEROP_H
#define DOORBELL_INTEROP_H

#include <stdint.h>

/* NOLINTBEGIN(modernize-use-using) */
#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* After any result but success, outputs are untouched, descriptors are still the caller's, and the device is as usable
   as it was. */
typedef enum doorbell_status {
  DOORBELL_SUCCESS = 0,
  DOORBELL_INVALID = 1,       /* An argument is wrong, or the driver refuses the descriptor. */
  DOORBELL_UNSUPPORTED = 2,   /* This platform, driver or device lacks it. */
  DOORBELL_WRONG_ADAPTER = 3, /* The object is another GPU's. */
  DOORBELL_OUT_OF_MEMORY = 4,
  DOORBELL_DEVICE_LOST = 5 /* A kernel has faulted. */
} doorbell_status;

/* The cause of this thread's latest failure. It lasts until the next one. */
const char* doorbell_last_error(void);

typedef struct doorbell_adapter {
  uint8_t uuid[16];     /* As VkPhysicalDeviceIDProperties::deviceUUID. */
  char pci_address[16]; /* "0000:3b:00.0" */
} doorbell_adapter;

/* `device` is an OpenMP device number, here and below. */
doorbell_status doorbell_get_adapter(int device, doorbell_adapter* adapter);

/* Memory */

/* The values are CUDA's. Linux has the first and the last. */
typedef enum doorbell_memory_type {
  DOORBELL_MEMORY_OPAQUE_FD = 1,
  DOORBELL_MEMORY_OPAQUE_WIN32 = 2,
  DOORBELL_MEMORY_OPAQUE_WIN32_KMT = 3,
  DOORBELL_MEMORY_D3D12_HEAP = 4,
  DOORBELL_MEMORY_D3D12_RESOURCE = 5,
  DOORBELL_MEMORY_D3D11_RESOURCE = 6,
  DOORBELL_MEMORY_D3D11_RESOURCE_KMT = 7,
  DOORBELL_MEMORY_NVSCIBUF = 8,
  DOORBELL_MEMORY_DMA_BUF = 9
} doorbell_memory_type;

typedef struct doorbell_memory_handle {
  int type; /* A doorbell_memory_type. */
  int fd;
  uint64_t size;            /* Of the whole allocation. */
  uint64_t offset;          /* Where the shared part begins; usually 0. */
  int dedicated;            /* It was allocated for one image or buffer alone. */
  uint8_t adapter_uuid[16]; /* Of the GPU that made it. All zero: unknown. */
} doorbell_memory_handle;

/* Never 0, and never given out twice, so a stale one is always refused. */
typedef uint64_t doorbell_memory;

/* Success closes `handle->fd`. */
doorbell_status doorbell_import_memory(int device, const doorbell_memory_handle* handle, doorbell_memory* memory);
/* At least `size` bytes that can be exported. Memory from omp_target_alloc cannot: it shares pages with other data. */
doorbell_status doorbell_allocate_memory(int device, uint64_t size, doorbell_memory* memory);
/* Each call makes a new `handle->fd`, which is the caller's and keeps the memory alive. */
doorbell_status doorbell_export_memory(doorbell_memory memory, doorbell_memory_handle* handle);
/* A device pointer, for is_device_ptr, omp_target_associate_ptr or omp_target_memcpy. It lasts as long as `memory`. */
doorbell_status doorbell_map_memory(doorbell_memory memory, uint64_t offset, uint64_t size, void** pointer);
/* Waits first for the work that has started on the device. */
doorbell_status doorbell_destroy_memory(doorbell_memory memory);

/* Semaphores */

/* The values are CUDA's. Linux has the two that end in _FD. */
typedef enum doorbell_semaphore_type {
  DOORBELL_SEMAPHORE_OPAQUE_FD = 1,
  DOORBELL_SEMAPHORE_OPAQUE_WIN32 = 2,
  DOORBELL_SEMAPHORE_OPAQUE_WIN32_KMT = 3,
  DOORBELL_SEMAPHORE_D3D12_FENCE = 4,
  DOORBELL_SEMAPHORE_D3D11_FENCE = 5,
  DOORBELL_SEMAPHORE_NVSCISYNC = 6,
  DOORBELL_SEMAPHORE_D3D11_KEYED_MUTEX = 7,
  DOORBELL_SEMAPHORE_D3D11_KEYED_MUTEX_KMT = 8,
  DOORBELL_SEMAPHORE_TIMELINE_FD = 9,
  DOORBELL_SEMAPHORE_TIMELINE_WIN32 = 10
} doorbell_semaphore_type;

typedef struct doorbell_semaphore_handle {
  int type; /* A doorbell_semaphore_type. */
  int fd;
  uint8_t adapter_uuid[16]; /* Of the GPU that made it. All zero: unknown. */
} doorbell_semaphore_handle;

typedef uint64_t doorbell_semaphore;

/* Success closes `handle->fd`. */
doorbell_status doorbell_import_semaphore(int device, const doorbell_semaphore_handle* handle,
                                          doorbell_semaphore* semaphore);

/* With a null `stream`, the wait comes before every region and transfer that starts on the device afterwards, and the
   signal after every one that has started. Otherwise each takes its turn in that CUDA stream, such as an interop
   object's `targetsync`. A binary semaphore ignores `value`.
   On NVIDIA GPUs both return at once. On AMD GPUs the host does the waiting. */
doorbell_status doorbell_wait_semaphore(doorbell_semaphore semaphore, uint64_t value, void* stream);
doorbell_status doorbell_signal_semaphore(doorbell_semaphore semaphore, uint64_t value, void* stream);
/* Waits first for the semaphore's own waits and signals. */
doorbell_status doorbell_destroy_semaphore(doorbell_semaphore semaphore);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-use-using) */

#endif
