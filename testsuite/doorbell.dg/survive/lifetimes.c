/* Offloading works from constructors, after a library is reloaded, after a pause, and from exit handlers. Once the
   devices are shut down, a region runs on the host. */
/* { dg-do run } */
/* Clang can link a library's image for the host device against that library, which then never unloads. */
/* { dg-require { !stock && !host } } */
/* { dg-loadable-library support/tally.c } */
/* GCC registers an image after the constructors beside it, and only the shim can bring that forward. */
/* { dg-set-target-env-var LATE_IMAGES 1 { gcc && plugin } } */
/* { dg-set-target-env-var OMP_TARGET_OFFLOAD DEFAULT } */
/* { dg-output "^later handler: 5\nearlier handler: 6\ndestructor: 7\n" } */
#include <dlfcn.h>

#include "check.h"

static int count;

static int step(void) {
#pragma omp target map(always, tofrom : count)
  count++;
  return count;
}

static void earlier_handler(void) { printf("earlier handler: %d\n", step()); }

static void carried_step(void) {
  int on_host = 1;
#pragma omp parallel num_threads(1)
#pragma omp target map(from : on_host) nowait
  on_host = omp_is_initial_device();
  CHECK(!on_host);
}

static void later_handler(void) {
  carried_step();
  printf("later handler: %d\n", step());
}

__attribute__((constructor)) static void begin(void) {
  atexit(earlier_handler);
  CHECK(step() == 1);
  if (!getenv("LATE_IMAGES")) require_device();
}

__attribute__((destructor)) static void end(void) { printf("destructor: %d\n", step()); }

int main(void) {
  require_device();
  atexit(later_handler);
  carried_step();

  for (int round = 0; round < 3; round++) {
    void* library = dlopen("libtally.so", RTLD_NOW);
    CHECK(library);
    const int tally = ((int (*)(void))dlsym(library, "next_tally"))();
    CHECK(tally == (getenv("LATE_IMAGES") ? 11 : 12));
    CHECK(dlclose(library) == 0);
  }

  int kept = 42;
#pragma omp target enter data map(to : kept)
  kept = 0;
  CHECK(step() == 2 && omp_pause_resource(omp_pause_soft, omp_get_default_device()) == 0);
  CHECK(step() == 3 && omp_pause_resource_all(omp_pause_hard) == 0);
  CHECK(step() == 4);
  require_device();
#pragma omp target exit data map(from : kept)
  CHECK(kept == 42);
}
