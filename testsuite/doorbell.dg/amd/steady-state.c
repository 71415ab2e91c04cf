/* Once warm, a region allocates nothing on the heap, creates no signal and allocates no HSA memory. Each submission
   costs two calls into ROCr: the write index and the doorbell. */
/* { dg-do run } */
/* { dg-require { amdgcn && !stock } } */
/* { dg-shared-library support/watched-rocr.c } */
/* { dg-set-target-env-var HSA_RUNTIME_LIB libwatched-rocr.so } */
/* { dg-options "-D_GNU_SOURCE" } */
#include <dlfcn.h>

#include "check.h"
#include "support/watched-rocr.h"

enum { WARM_UP = 3, REGIONS = 300, WORDS = 64 };

/* Only this thread's: the simulator's own threads allocate as they like. */
static _Thread_local int is_counting;
static long allocations;

/* libgomp's own mapping code is not ours. */
static void count(const void* caller) {
  if (!is_counting) return;
  Dl_info info;
  if (!dladdr(caller, &info) || strstr(info.dli_fname, "/libgomp.so") == NULL) allocations++;
}

#define COUNTED(name, real, parameters, arguments) \
  void* real parameters;                           \
  void* name parameters {                          \
    count(__builtin_return_address(0));            \
    return real arguments;                         \
  }
COUNTED(malloc, __libc_malloc, (size_t size), (size))
COUNTED(calloc, __libc_calloc, (size_t items, size_t size), (items, size))
COUNTED(realloc, __libc_realloc, (void* block, size_t size), (block, size))
COUNTED(aligned_alloc, __libc_memalign, (size_t alignment, size_t size), (alignment, size))

static void run_regions(int regions) {
  long sum = 0, words[WORDS] = {0};
  for (int region = 0; region < regions; region++) {
    words[WORDS - 1] = region;
#pragma omp target teams num_teams(2) thread_limit(1) map(to : words) map(tofrom : sum)
    if (omp_get_team_num() == 1) sum += words[WORDS - 1];
  }
  CHECK(sum == regions * (regions - 1L) / 2);
}

int main(void) {
  require_device();
  is_counting = 1;
  char* volatile proof = strdup("The count works.");
  free(proof);
  CHECK(allocations == 1);
  run_regions(WARM_UP);
  CHECK(watched_calls("signal_create") > 0 && watched_calls("allocate") > 0);

  allocations = 0;
  const long calls = watched_calls("hsa_");
  const long doorbells = watched_calls("signal_store");
  const long indices = watched_calls("write_index");
  run_regions(REGIONS);
  is_counting = 0;

  const long rung = watched_calls("signal_store") - doorbells;
  CHECK(allocations == 0);
  CHECK(rung >= REGIONS && rung <= 3 * REGIONS);
  CHECK(watched_calls("write_index") - indices == rung);
  CHECK(watched_calls("hsa_") - calls == 2 * rung);
}
