/* What the tests of doorbell/interop.h have in common. */
#pragma once

#include <dirent.h>
#include <doorbell/interop.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "check.h"

/* The call gives this status and, if that is a failure, a message that holds `cause`. */
#define EXPECT(status, cause, call) expect(status, cause, call, #call, __LINE__)
#define SUCCEEDS(call) EXPECT(DOORBELL_SUCCESS, "", call)

static inline void expect(doorbell_status wanted, const char* cause, doorbell_status got, const char* call, int line) {
  if (got == wanted && strstr(doorbell_last_error(), cause)) return;
  fprintf(stderr, "line %d: %s gave %d, not %d '%s': %s\n", line, call, got, wanted, cause, doorbell_last_error());
  exit(1);
}

static inline int is_open(int descriptor) { return fcntl(descriptor, F_GETFD) >= 0; }

static inline int open_descriptors(void) {
  DIR* folder = opendir("/proc/self/fd");
  int count = 0;
  while (readdir(folder)) count++;
  closedir(folder);
  return count;
}

/* Memory that only its descriptor keeps alive. With a ROCr too old to export, a file in memory, which the simulator
   takes for a graphics driver's dma-buf. */
static inline doorbell_memory_handle foreign_memory(uint64_t size) {
  doorbell_memory_handle handle;
  memset(&handle, 0, sizeof handle);
  doorbell_memory own = 0;
  const doorbell_status status = doorbell_allocate_memory(0, size, &own);
  if (status == DOORBELL_UNSUPPORTED) {
    EXPECT(DOORBELL_UNSUPPORTED, "needs ROCr", status);
    handle.type = DOORBELL_MEMORY_DMA_BUF;
    handle.fd = memfd_create("buffer", 0);
    handle.size = size;
    CHECK(ftruncate(handle.fd, size) == 0);
    return handle;
  }
  SUCCEEDS(status);
  SUCCEEDS(doorbell_export_memory(own, &handle));
  SUCCEEDS(doorbell_destroy_memory(own));
  return handle;
}
