/* `nowait` constructs among libomp's tasks. Each check runs several times, since a construct is chained on the device
   only once it has been seen to offload, and runs alone, in a team and inside a task. */
/* { dg-do run } */
/* LLVM 19's own runtime may read its packed firstprivate data after freeing it, unless it copies at once. */
/* { dg-set-target-env-var LIBOMPTARGET_AMDGPU_MAX_ASYNC_COPY_BYTES 0 } */
/* { dg-require { clang } } */
/* { dg-case order } */
/* { dg-case order-without-helpers } */
/* { dg-set-target-env-var LIBOMP_USE_HIDDEN_HELPER_TASK 0 } */
/* { dg-case overlap { !stock } } */
/* { dg-case memory { full && host } } */
#include <sys/resource.h>

#include "check.h"

void* llvm_omp_target_alloc_host(size_t bytes, int device);
void llvm_omp_target_free_host(void* memory, int device);

/* Every step appends its digit, so the result spells the order in which they ran. */
static void host_and_device_alternate(int offload) {
  long x = 0;
#pragma omp target nowait depend(inout : x) map(x)
  x = x * 10 + 1;
#pragma omp target nowait depend(inout : x) map(x) if (offload)
  x = x * 10 + 2;
#pragma omp task depend(inout : x) shared(x)
  x = x * 10 + 3;
#pragma omp target nowait depend(mutexinoutset : x) map(x)
  x = x * 10 + 4;
#pragma omp target nowait depend(inout : x) map(x) device(offload ? 0 : omp_get_initial_device())
  x = x * 10 + 5;
#pragma omp target depend(inout : x) map(x)
  x = x * 10 + 6;
  CHECK(x == 123456);
#pragma omp target nowait depend(out : x) map(x)
  x = 7;
#pragma omp task depend(inout : omp_all_memory) shared(x)
  x = x * 10 + 8;
#pragma omp target nowait depend(inout : x) map(x)
  x = x * 10 + 9;
#pragma omp taskwait depend(in : x)
  CHECK(x == 789);
#pragma omp taskwait
}

static void resident_chain(int links) {
  long x = 0, copy = 0;
#pragma omp taskgroup
  {
#pragma omp target enter data nowait depend(out : x) map(to : x)
    for (int link = 0; link < links; link++) {
#pragma omp target nowait depend(inout : x) map(alloc : x) firstprivate(link)
      x += x == 2 * link;
#pragma omp target nowait depend(inout : x) map(alloc : x)
      x += x % 2;
    }
#pragma omp target exit data nowait depend(inout : x) map(from : x)
#pragma omp task depend(in : x) shared(x, copy)
    copy = x;
  }
  CHECK(x == 2 * links && copy == x);
}

static void asynchronous_routines(void) {
  const int device = omp_get_default_device(), host = omp_get_initial_device();
  int sent = 20, received = 0, *storage = omp_target_alloc(sizeof sent, device);
  omp_depend_t order;
#pragma omp depobj(order) depend(inout : sent)
  CHECK(omp_target_memcpy_async(storage, &sent, sizeof sent, 0, 0, device, host, 1, &order) == 0);
#pragma omp target nowait depend(inout : sent) is_device_ptr(storage)
  *storage += 1;
  CHECK(omp_target_memcpy_async(&received, storage, sizeof sent, 0, 0, host, device, 1, &order) == 0);
#pragma omp taskwait
  CHECK(received == 21);

  /* The shape may change as soon as the call has returned, though LLVM's runtime reads it later. */
  const char* runtime = getenv("DOORBELL_RUNTIME");
  int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
  size_t one[] = {1, 1}, origin[] = {0, 0}, corner[] = {1, 2}, shape[] = {2, 3};
  CHECK(omp_target_memcpy_rect_async(storage, grid, sizeof(int), 2, one, origin, corner, one, shape, device, host, 1,
                                     &order) == 0);
  if (!runtime || strcmp(runtime, "stock") != 0) corner[0] = corner[1] = 0;
  CHECK(omp_target_memcpy_async(&received, storage, sizeof sent, 0, 0, host, device, 1, &order) == 0);
#pragma omp taskwait
  CHECK(received == 6);
#pragma omp depobj(order) destroy
  omp_target_free(storage, device);
}

static void check_order(void) {
  for (int round = 0; round < 4; round++) {
    host_and_device_alternate(round != 2);
    resident_chain(round == 0 ? 50 : 5);
    asynchronous_routines();
  }
}

/* The first region cannot end until the host has gone past both, and the second must then run with no help from the
   host's tasks. Clang 19 has only relaxed loads and stores for NVIDIA. */
static void check_overlap(void) {
  int* flags = llvm_omp_target_alloc_host(2 * sizeof(int), omp_get_default_device());
  for (int round = 1; round <= 3; round++) {
    flags[0] = flags[1] = 0;
#pragma omp target nowait depend(out : round) is_device_ptr(flags)
    while (!__atomic_load_n(&flags[0], __ATOMIC_RELAXED)) continue;
#pragma omp target nowait depend(in : round) is_device_ptr(flags)
    __atomic_store_n(&flags[1], flags[0] + 1, __ATOMIC_RELAXED);
    __atomic_store_n(&flags[0], round, __ATOMIC_RELEASE);
    while (!__atomic_load_n(&flags[1], __ATOMIC_ACQUIRE)) continue;
    CHECK(flags[1] == round + 1);
#pragma omp taskwait
  }
  llvm_omp_target_free_host(flags, omp_get_default_device());
}

static long peak_kib_after(int constructs) {
  int absent = 0;
  for (int i = 0; i < constructs; i++) {
    /* It has nothing to do, so it is complete before anything can wait for it. */
#pragma omp target update to(absent) nowait depend(inout : absent)
#pragma omp taskwait
  }
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_maxrss;
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "overlap")) {
    check_overlap();
  } else if (is_case(argc, argv, "memory")) {
    const long before = peak_kib_after(1000);
    CHECK(peak_kib_after(100000) - before < 4096);
  } else {
    check_order();
#pragma omp parallel num_threads(2)
    {
      check_order();
#pragma omp single
#pragma omp task untied
      check_order();
    }
  }
}
