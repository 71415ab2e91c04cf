/* In steady state a construct makes no heap allocation on the calling thread. */
/* { dg-do run } */
/* The host device copies each batch into one of many slots, which grow as they are first used. */
/* { dg-require { full && !host } } */
#include "check.h"

static _Thread_local long allocations;

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void*, size_t);
void* __libc_memalign(size_t, size_t);

void* malloc(size_t bytes) { return allocations++, __libc_malloc(bytes); }
void* calloc(size_t count, size_t bytes) { return allocations++, __libc_calloc(count, bytes); }
void* realloc(void* old, size_t bytes) { return allocations++, __libc_realloc(old, bytes); }
void* aligned_alloc(size_t alignment, size_t bytes) { return allocations++, __libc_memalign(alignment, bytes); }
int posix_memalign(void** memory, size_t alignment, size_t bytes) {
  return !(*memory = aligned_alloc(alignment, bytes));
}

static double resident[512], input[512];

static void constructs(void) {
  double sum = 0, weights[3] = {1, 2, 3};
  struct {
    double* data;
    int count;
  } view = {input, 512};
#pragma omp target map(tofrom : sum, resident) map(to : view, view.data[0 : 512]) firstprivate(weights)
  sum = weights[2] + view.data[view.count - 1] + resident[0];
  CHECK(sum == 3 + 4 + 5);
#pragma omp target enter data map(to : input)
#pragma omp target data map(tofrom : sum)
  {
#pragma omp target update from(resident[0 : 1])
  }
#pragma omp target exit data map(delete : input)
}

int main(void) {
  require_device();
  CHECK(allocations > 0); /* The count sees the runtime's calls. */
  input[511] = 4, resident[0] = 5;
#pragma omp target enter data map(to : resident)
  for (int warming = 0; warming < 20; warming++) constructs();
  allocations = 0;
  for (int round = 0; round < 50; round++) constructs();

  CHECK(allocations == 0);
}
