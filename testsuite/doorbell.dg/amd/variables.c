/* The GCN_* variables set a launch's shape, its stacks and the heap, and a bad value is refused by name. */
/* { dg-do run } */
/* { dg-require { gcc && amdgcn && !stock } } */

/* { dg-case shape } */
/* { dg-set-target-env-var GCN_NUM_TEAMS 3 } */
/* { dg-set-target-env-var GCN_NUM_WORKERS 5 } */
/* { dg-set-target-env-var GCN_DEBUG 1 } */
/* { dg-output "3 teams of 5 threads.*teams=3 threads=5\n" } */

/* { dg-case stack } */
/* { dg-set-target-env-var GCN_STACK_SIZE 128K } */

/* { dg-case heap } */
/* { dg-set-target-env-var GCN_HEAP_SIZE 1048576 } */

/* { dg-case malformed } */
/* { dg-set-target-env-var GCN_HEAP_SIZE plenty } */
/* { dg-output "GCN_HEAP_SIZE: 'plenty' is not a count" } */
/* { dg-shouldfail "the value is no number" } */

/* { dg-case oversized } */
/* { dg-set-target-env-var GCN_HEAP_SIZE 4096G } */
/* { dg-output "no room for the device's heap, which GCN_HEAP_SIZE can make smaller" } */
/* { dg-shouldfail "no device has that much" } */
#include "check.h"

/* With the default stacks, each thread's array would run over its neighbours'. */
static int stacks_are_apart(void) {
  enum { WORDS = 24 * 1024, STEP = 64 };
  int damaged = 0;
#pragma omp target parallel num_threads(4) reduction(+ : damaged)
  {
    volatile int words[WORDS];
    for (int i = 0; i < WORDS; i += STEP) words[i] = omp_get_thread_num();
#pragma omp barrier
    for (int i = 0; i < WORDS; i += STEP) damaged += words[i] != omp_get_thread_num();
  }
  return damaged == 0;
}

static int heap_holds(size_t bytes) {
  int holds = 0;
#pragma omp target map(from : holds)
  {
    void* volatile block = malloc(bytes);
    holds = block != NULL;
    free(block);
  }
  return holds;
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "stack")) CHECK(stacks_are_apart());
  if (is_case(argc, argv, "heap")) CHECK(heap_holds(512 << 10) && !heap_holds(2 << 20));
  if (is_case(argc, argv, "shape")) {
    int teams = 0, threads = 0;
#pragma omp target teams map(from : teams, threads)
#pragma omp parallel
    if (omp_get_team_num() == 0 && omp_get_thread_num() == 0)
      teams = omp_get_num_teams(), threads = omp_get_num_threads();
    printf("teams=%d threads=%d\n", teams, threads);
  }
}
