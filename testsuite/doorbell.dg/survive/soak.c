/* A long run of mixed regions leaves memory, descriptors and threads where its first part did. SOAK_REGIONS sets its
   length; `make soak` runs ten million. */
/* { dg-do run } */
/* { dg-require { !stock } } */
/* libgomp's own tasks make each region several times dearer. */
/* { dg-set-target-env-var SOAK_REGIONS 8000 { plugin } } */
#include "support/process.h"

enum { THREADS = 4, CHAIN = 7, ROUND = CHAIN + 3, PARTS = 10, WARM_PARTS = 3, LARGE = 1 << 18, RUNTIME_QUEUES = 9 };

static void chain_of_regions(long round) {
  long value[8] = {round};
#pragma omp target data map(tofrom : value[0 : 1 + round % 8])
  {
    for (int link = 0; link < CHAIN; link++) {
#pragma omp target nowait depend(inout : value[0]) map(alloc : value[0 : 1])
      value[0]++;
    }
#pragma omp target depend(inout : value[0]) map(alloc : value[0 : 1])
    value[0]++;
  }
  CHECK(value[0] == round + CHAIN + 1);
}

/* Now and then the array is large enough to be staged. */
static void regions_with_own_data(long round, char* bytes) {
  const int device = omp_get_default_device();
  const long length = round % 128 == 0 ? LARGE : 1 + round % 1000;
  char* kept = omp_target_alloc(length, device);
  char seen = 0;
  bytes[length - 1] = (char)round;
#pragma omp target map(to : bytes[0 : length]) is_device_ptr(kept)
  kept[length - 1] = bytes[length - 1];
#pragma omp target map(from : seen) is_device_ptr(kept)
  seen = kept[length - 1];
  omp_target_free(kept, device);
  CHECK(seen == (char)round);
}

static void run_regions(long regions) {
#pragma omp parallel num_threads(THREADS)
  {
    char* bytes = calloc(LARGE, 1);
    for (long round = 0; round < regions / (THREADS * ROUND); round++) {
      chain_of_regions(round);
      regions_with_own_data(round, bytes);
    }
    free(bytes);
  }
}

int main(void) {
  require_device();
  const char* const length = getenv("SOAK_REGIONS");
  const long regions = length ? atol(length) : 40000;
  const double start = omp_get_wtime();
  struct holdings warm = {0}, now = {0};
  int parts_that_grew = 0;
  for (int part = 1; part <= PARTS; part++) {
    run_regions(regions / PARTS);
    const long heap_before = now.heap_bytes;
    now = holdings();
    parts_that_grew += part > WARM_PARTS && now.heap_bytes - heap_before > 64L << 10;
    if (part == WARM_PARTS) warm = now;
    printf("%9ld regions, %5.0f s: heap %ld KiB, resident %ld KiB, %ld descriptors, %ld threads\n",
           part * (regions / PARTS), omp_get_wtime() - start, now.heap_bytes >> 10, now.resident_bytes >> 10,
           now.descriptors, now.threads);
    fflush(stdout);
  }
  /* A queue or a staging buffer that the first parts never needed may yet be made. The smallest leak would be 32 bytes
     a region. On the host device those come from the heap, MiBs at a time, but a leak would show in every part. */
  CHECK(parts_that_grew <= (PARTS - WARM_PARTS) / 2);
  CHECK(now.heap_bytes - warm.heap_bytes < 16L << 20 && now.resident_bytes - warm.resident_bytes < 64L << 20);
  CHECK(now.descriptors - warm.descriptors <= RUNTIME_QUEUES && now.threads - warm.threads <= RUNTIME_QUEUES);
}
