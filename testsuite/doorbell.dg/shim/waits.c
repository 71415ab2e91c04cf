/* `nowait` returns before its region ends, and each of OpenMP's ways to wait then waits for it. Every region spins
   until the host releases it, so a construct that blocked would never return. */
/* { dg-do run } */
/* { dg-require { gcc && full && sim } } */
/* { dg-timeout 60 } */
#include "check.h"

static int *gate, released, result, round;

static void set_gate(int value) {
  CHECK(omp_target_memcpy(gate, &value, sizeof value, 0, 0, omp_get_default_device(), omp_get_initial_device()) == 0);
}

/* A chain of two, of which the first is held up. */
static void start(void) {
  int *open = gate, number = ++round;
#pragma omp target is_device_ptr(open) nowait depend(out : released)
  while (__atomic_load_n(open, __ATOMIC_ACQUIRE) != number) {
  }
#pragma omp target map(from : result) nowait depend(in : released) depend(out : result)
  result = number;
  CHECK(result == number - 1);
  set_gate(number);
}

static void all_waits(void) {
  start();
#pragma omp taskwait
  CHECK(result == round);

  start();
#pragma omp taskwait depend(in : result)
  CHECK(result == round);

#pragma omp taskgroup
  start();
  CHECK(result == round);

#pragma omp taskloop
  for (int i = 0; i < 1; i++) start();
  CHECK(result == round);

  int seen = 0;
  start();
#pragma omp task depend(in : result) shared(seen)
  seen = result;
#pragma omp taskwait
  CHECK(seen == round);

  start();
#pragma omp target if (0) depend(in : result) map(tofrom : result, seen)
  seen = result;
  CHECK(seen == round);

  omp_depend_t object;
#pragma omp depobj(object) depend(in : result)
  start();
#pragma omp target map(to : result) map(from : seen) depend(depobj : object)
  seen = result;
  CHECK(seen == round);
}

static void all_barriers(void) {
#pragma omp masked
  start();
#pragma omp barrier
  CHECK(result == round);
#pragma omp barrier

#pragma omp for schedule(dynamic)
  for (int i = 0; i < 1; i++) start();
  CHECK(result == round);
#pragma omp barrier

#pragma omp sections
  {
    start();
  }
  CHECK(result == round);
}

int main(void) {
  require_device();
  gate = omp_target_alloc(sizeof *gate, omp_get_default_device());
  set_gate(0);
  all_waits();
  all_barriers();
#pragma omp parallel num_threads(2)
  {
#pragma omp single
    all_waits();
    all_barriers();
  }
#pragma omp parallel num_threads(2)
#pragma omp masked
  start();
  CHECK(result == round);

  /* An included task is done when its construct returns. */
#pragma omp task final(1)
  {
#pragma omp target map(from : result) nowait
    result = -1;
    CHECK(result == -1);
  }
}
