/* A kernel has regions run on the host, with data both ways, while another thread keeps libgomp's device lock busy. */
/* { dg-do run } */
/* { dg-require { gcc >= 13 } } */
/* { dg-options "-pthread" } */
/* { dg-case data { !stock } } */
/* { dg-case exit { !stock } } */
/* { dg-exit-status 3 } */
#include <pthread.h>
#include <unistd.h>

#pragma omp requires reverse_offload

#include "check.h"

static _Atomic int finished;

static void* keep_copying(void* unused) {
  int value = 0;
#pragma omp target data map(to : value)
  while (!finished) {
#pragma omp target update to(value)
    usleep(50); /* The lock is not fair, and on one core nobody else would ever get it. */
  }
  return unused;
}

static int square_on_host(int value) { return omp_is_initial_device() ? value * value : -1; }

int main(int argc, char** argv) {
  require_device();
  const int exits = is_case(argc, argv, "exit");
  if (exits) {
#pragma omp target
#pragma omp target device(ancestor : 1)
    exit(3);
  }

  pthread_t copier;
  CHECK(pthread_create(&copier, NULL, keep_copying, NULL) == 0);
  int sum = 0, late = 0;
#pragma omp target map(tofrom : sum)
  for (int i = 1; i <= 10; i++) {
    int values[2] = {i, 0};
#pragma omp target device(ancestor : 1) map(tofrom : values)
    values[1] = square_on_host(values[0]);
    sum += values[1];
  }
#pragma omp target map(from : late) nowait
  {
    int result = 0;
#pragma omp target device(ancestor : 1) map(from : result)
    result = square_on_host(7);
    late = result;
  }
#pragma omp taskwait
  finished = 1;
  pthread_join(copier, NULL);
  CHECK(sum == 385 && late == 49);
}
