/* `exit` and `abort` end only the calling wave. The program still ends as they ask, with earlier output shown. */
/* { dg-do run } */
/* { dg-require { gcc && amdgcn && !stock } } */
/* { dg-output "^last words\n" } */
/* { dg-output-not "survived|not responding" } */

/* { dg-case idle-threads } */
/* { dg-output "handler\n$" } */
/* { dg-exit-status 7 } */

/* { dg-case stuck-threads } */
/* { dg-exit-status 9 } */

/* { dg-case abort } */
/* { dg-output ".*doorbell: kernel main._omp_fn.\[0-9\]+ called abort" } */
/* { dg-exit-status 134 } */
#include "check.h"

static void handler(void) { puts("handler"); }

int main(int argc, char** argv) {
  require_device();
  atexit(handler);
  const int is_stuck = is_case(argc, argv, "stuck-threads");
  const int aborts = is_case(argc, argv, "abort");
#pragma omp target
  {
    puts("last words");
    if (aborts) abort();
    if (!is_stuck) exit(7);
    volatile int never = 0;
#pragma omp parallel num_threads(2)
    {
      if (omp_get_thread_num() == 1) exit(9);
      while (!never) {
      }
    }
  }
  puts("survived");
}
