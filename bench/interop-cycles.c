/* Imports, maps, uses and destroys a Vulkan buffer and semaphore a thousand times in each of three ways, and shows the
   count of descriptors and the free device memory before and after. Fails unless both are flat, so it needs an NVIDIA
   GPU to itself. docs/interop.md has the command. Usage: interop-cycles [CYCLES] */
#include <dirent.h>
#include <dlfcn.h>
#include <omp.h>

#include "examples/vulkan-device.h"

enum { CYCLES = 1000, WARM_UP = 8, BYTES = 4 << 20 };
enum ordering { WITH_REGIONS, KEPT_STREAM, NEW_STREAM };

static struct vulkan vk;

static int open_descriptors(void) {
  DIR* folder = opendir("/proc/self/fd");
  require(folder != NULL, "/proc/self/fd", "it cannot be read");
  int count = 0;
  while (readdir(folder) != NULL) count++;
  closedir(folder);
  return count;
}

static size_t free_bytes(void) {
  size_t free = 0, total = 0;
  int (*ask)(size_t*, size_t*) = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuMemGetInfo_v2");
  require(ask != NULL && ask(&free, &total) == 0, "cuMemGetInfo", "it failed");
  return free;
}

/* Vulkan signals, a region counts up in the buffer, and Vulkan waits. */
static void cycle(const struct buffer* buffer, VkSemaphoreType type, VkSemaphore semaphore,
                  omp_interop_t stream_owner) {
  static uint64_t value;
  const int device = omp_get_default_device();
  void* stream = omp_get_interop_ptr(stream_owner, omp_ipr_targetsync, NULL);
  const doorbell_memory memory = share_buffer(&vk, buffer, device);
  const doorbell_semaphore shared = share_semaphore(&vk, semaphore, type, device);
  uint64_t* word = NULL;
  DOORBELL(doorbell_map_memory(memory, BYTES - sizeof *word, sizeof *word, (void**)&word));

  submit(&vk, VK_NULL_HANDLE, 0, NULL, semaphore, ++value);
  DOORBELL(doorbell_wait_semaphore(shared, value, stream));
#pragma omp interop use(stream_owner)
  uint64_t seen = value;
#pragma omp target is_device_ptr(word) map(tofrom : seen)
  *word = seen, seen = *(volatile uint64_t*)word + 1;
  DOORBELL(doorbell_signal_semaphore(shared, ++value, stream));
  require(seen == value, "the region", "it did not reach the buffer");
  submit(&vk, semaphore, value, NULL, VK_NULL_HANDLE, 0);
  VULKAN(vkQueueWaitIdle(vk.queue));

  DOORBELL(doorbell_destroy_semaphore(shared));
  DOORBELL(doorbell_destroy_memory(memory));
}

static int stays_flat(const char* name, enum ordering ordering, int cycles) {
  const struct buffer buffers[] = {create_buffer(&vk, BYTES, SHARED), create_buffer(&vk, BYTES, SHARED_DEDICATED)};
  const VkSemaphoreType types[] = {VK_SEMAPHORE_TYPE_TIMELINE, VK_SEMAPHORE_TYPE_BINARY};
  const VkSemaphore semaphores[] = {create_semaphore(&vk, types[0]), create_semaphore(&vk, types[1])};
  omp_interop_t stream_owner = omp_interop_none;
  int descriptors = 0;
  size_t free = 0;
  for (int i = -WARM_UP; i < cycles; i++) {
    if (i == 0) descriptors = open_descriptors(), free = free_bytes();
    if (ordering == NEW_STREAM || (ordering == KEPT_STREAM && stream_owner == omp_interop_none)) {
#pragma omp interop destroy(stream_owner)
#pragma omp interop init(targetsync : stream_owner)
    }
    const int kind = i >> 1 & 1;
    cycle(&buffers[i & 1], types[kind], semaphores[kind], stream_owner);
  }
  const int descriptors_after = open_descriptors();
  const size_t free_after = free_bytes();
#pragma omp interop destroy(stream_owner)
  printf("%-24s %d cycles: descriptors %d -> %d, free bytes %zu -> %zu\n", name, cycles, descriptors, descriptors_after,
         free, free_after);
  fflush(stdout);
  return descriptors_after == descriptors && free_after == free;
}

int main(int argc, char** argv) {
  const int cycles = argc > 1 ? atoi(argv[1]) : CYCLES;
  vk = open_vulkan(omp_get_default_device());
  const int flat = stays_flat("in order with regions", WITH_REGIONS, cycles) +
                   stays_flat("a kept stream", KEPT_STREAM, cycles) +
                   stays_flat("a new stream each time", NEW_STREAM, cycles);
  return flat != 3;
}
