/* The device runs out of memory, and stays usable. */
/* { dg-do run } */
/* { dg-require { !stock && !host } } */
/* { dg-loadable-library support/tally.c } */
/* Without the shim, GCC registers the library's image after its constructor has run a region. */
/* { dg-set-target-env-var OMP_TARGET_OFFLOAD DEFAULT } */
/* { dg-case absurd } */
/* { dg-shouldfail "no device has that much memory" } */
/* { dg-output {recovered\n.*doorbell: .*: 4398046511\d{3} bytes asked for, \d+ in use.*, \d+ free of \d+} } */
/* { dg-case full } */
/* { dg-alone { gpu } } */
#include <dlfcn.h>
#include <stdint.h>

#include "check.h"

static const size_t MiB = 1 << 20;
enum { MAX_BLOCKS = 4096, SPARE_BLOCKS = 8 };

static void absurd(void) {
  const size_t bytes = (size_t)1 << 42;
  CHECK(omp_target_alloc(bytes, omp_get_default_device()) == NULL);
  CHECK(omp_target_alloc(SIZE_MAX, omp_get_default_device()) == NULL);
  require_device();
  fputs("recovered\n", stderr);
  char* p = (char*)bytes; /* Never read. */
#pragma omp target enter data map(alloc : p[0 : bytes])
}

static void* blocks[MAX_BLOCKS];
static int block_count;

/* Takes all that is left, and returns how much that was. */
static size_t fill_device(void) {
  size_t taken = 0;
  for (size_t bytes = 4096 * MiB; bytes >= MiB / 4; bytes /= 4)
    for (; (blocks[block_count] = omp_target_alloc(bytes, omp_get_default_device())); taken += bytes)
      CHECK(++block_count < MAX_BLOCKS);
  return taken;
}

/* Leaves the device full, but for 512 MiB that lie idle in the runtime's pool. */
static void leave_only_idle_memory(void) {
  void* spare[SPARE_BLOCKS];
  for (int i = 0; i < SPARE_BLOCKS; i++) CHECK(spare[i] = omp_target_alloc(64 * MiB, omp_get_default_device()));
  fill_device();
  for (int i = 0; i < SPARE_BLOCKS; i++) omp_target_free(spare[i], omp_get_default_device());
}

static void empty_device(void) {
  while (block_count > 0) omp_target_free(blocks[--block_count], omp_get_default_device());
}

/* What another library could have, where the driver says. */
static size_t free_in_driver(void) {
  void* const driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
  size_t free = SIZE_MAX, total = 0;
  if (driver) CHECK(((int (*)(size_t*, size_t*))dlsym(driver, "cuMemGetInfo_v2"))(&free, &total) == 0);
  return free;
}

static void full(void) {
  const size_t free_at_first = free_in_driver(), capacity = fill_device();
  empty_device();
  CHECK(free_in_driver() >= free_at_first - 2100 * MiB);

  /* None of the idle blocks is large enough. */
  leave_only_idle_memory();
  char* const merged = omp_target_alloc(400 * MiB, omp_get_default_device());
  CHECK(merged);
  char seen = 0;
#pragma omp target is_device_ptr(merged) map(from : seen)
  merged[0] = 42, seen = merged[0];
  CHECK(seen == 42);
  omp_target_free(merged, omp_get_default_device());
  empty_device();

  /* The driver needs memory of its own to load code. */
  leave_only_idle_memory();
  void* const library = dlopen("libtally.so", RTLD_NOW);
  CHECK(library && ((int (*)(void))dlsym(library, "next_tally"))() > 10 && dlclose(library) == 0);
  empty_device();

  CHECK(fill_device() > capacity - 256 * MiB);
}

int main(int argc, char** argv) {
  require_device();
  is_case(argc, argv, "absurd") ? absurd() : full();
}
