/* Code for the host device calls the host's own `exit`, from any thread. The exit handlers must not wait for it. */
/* { dg-do run } */
/* { dg-require { clang && host && !stock } } */
/* { dg-timeout 30 } */
/* { dg-shouldfail "the region ends the program" } */
/* { dg-exit-status 7 } */
/* { dg-output "^handler 2\n$" } */
/* { dg-case first } */
/* { dg-case worker } */
/* { dg-case deferred } */
/* { dg-case deferred-worker } */
#include <string.h>

#include "check.h"

static void offload_once_more(void) {
  int value = 1;
#pragma omp target map(tofrom : value)
  value++;
  printf("handler %d\n", value);
}

#pragma omp declare target
/* The other thread stays inside the image, which must not be unloaded under it. */
static void exit_from(int thread) {
#pragma omp parallel num_threads(2)
  {
    if (omp_get_thread_num() == thread) exit(7);
    for (volatile int spinning = 1; spinning;) continue;
  }
}
#pragma omp end declare target

static void exit_later_from(int thread) {
#pragma omp target nowait
  exit_from(thread);
#pragma omp taskwait
}

int main(int argc, char** argv) {
  require_device();
  CHECK(argc == 2 && atexit(offload_once_more) == 0);
  const int thread = strstr(argv[1], "worker") != NULL;
  if (strstr(argv[1], "deferred")) {
    exit_later_from(thread);
  } else {
#pragma omp target
    exit_from(thread);
  }
  puts("survived");
}
