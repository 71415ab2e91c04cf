/* A region starts on a thread of its own, as far as it can tell, though the host device's code shares the host's
   libomp. Doorbell runs it on the thread that meets it only where that holds. */
/* { dg-do run } */
/* { dg-require { clang && host && !stock } } */
/* { dg-shared-library support/set-threads.c } */
/* { dg-case stack } */
/* { dg-case nesting } */
/* { dg-case settings } */
#include <sys/resource.h>
#include <unistd.h>

#include "check.h"

void set_threads_on_device(int count);

static void check_alone(void) {
  int level = -1, thread = -1, teams = -1, sum = 0;
#pragma omp target map(from : level, thread, teams) map(tofrom : sum)
  {
    level = omp_get_level(), thread = omp_get_thread_num(), teams = omp_get_num_teams();
#pragma omp for
    for (int i = 1; i <= 10; i++) sum += i;
  }
  CHECK(level == 0 && thread == 0 && teams == 1 && sum == 55);
#pragma omp target teams distribute parallel for reduction(+ : sum)
  for (int i = 1; i <= 10; i++) sum += i;
  CHECK(sum == 110);
}

static void nesting(void) {
  check_alone();
#pragma omp parallel num_threads(3)
  check_alone();
#pragma omp teams distribute num_teams(1)
  for (int i = 0; i < 2; i++) check_alone();

  /* The barrier of the second region must not wait for the first. */
  static volatile int released;
  volatile int* flag = &released;
#pragma omp target nowait is_device_ptr(flag)
  while (!*flag) continue;
  check_alone();
  released = 1;
#pragma omp taskwait
}

static void settings(void) {
  omp_set_num_threads(3);
  set_threads_on_device(5);
  CHECK(omp_get_max_threads() == 3);
}

/* Under `ulimit -s unlimited`, which Fortran's users set, a new thread gets only 2 MiB by default. */
static void large_frame(char** arguments) {
  struct rlimit limit;
  getrlimit(RLIMIT_STACK, &limit);
  if (limit.rlim_cur != limit.rlim_max) {
    limit.rlim_cur = limit.rlim_max;
    CHECK(setrlimit(RLIMIT_STACK, &limit) == 0 && execv(arguments[0], arguments) == 0);
  }
  int sum = 0;
#pragma omp target nowait map(tofrom : sum)
  {
    volatile char frame[6 << 20];
    for (int at = sizeof frame - 1; at > 0; at -= 4096) sum += frame[at] = 1;
  }
#pragma omp taskwait
  CHECK(sum == 1536);
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "stack")) large_frame(argv);
  if (is_case(argc, argv, "nesting")) nesting();
  if (is_case(argc, argv, "settings")) settings();
}
