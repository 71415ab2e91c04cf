/* GCC's code never checks its stack. Each kernel gets as much as its frames need, and where that has no bound,
   Doorbell makes it check. An overflow is then reported with the way out, even if nothing was written. */
/* { dg-do run } */
/* { dg-require { gcc && amdgcn && !stock } } */
/* { dg-case bounded } */
/* { dg-doorbell "--log=info" } */
/* { dg-output {^(?=.*fixed\S* needs 12\d{5} bytes)(?=.*varying\S* needs at least )(?=.*require_device\S* needs \d{1,3}
 * bytes)} } */
/* { dg-case raised } */
/* { dg-set-target-env-var GCN_STACK_SIZE 256K } */
/* { dg-case neighbours } */
/* { dg-case unseen } */
/* { dg-case overflow } */
/* { dg-shouldfail "the array does not fit" } */
/* { dg-output {doorbell: stack overflow in kernel varying\S*: GCN_STACK_SIZE[^\n]*\n$} } */
/* { dg-case worker } */
/* { dg-shouldfail "one thread recurses too far" } */
/* { dg-output {doorbell: stack overflow in kernel recursive\S*: GCN_STACK_SIZE[^\n]*\n$} } */
/* { dg-case leaf } */
/* { dg-shouldfail "the recursion fits, and the frame at its end does not" } */
/* { dg-output {doorbell: stack overflow in kernel through_pointer\S*: GCN_STACK_SIZE[^\n]*\n$} } */
#include "check.h"

#pragma omp declare target
__attribute__((noinline)) static long fill_and_sum(volatile int* values, int count, int step, int seed) {
  long sum = 0;
  for (int i = 0; i < count; i += step) values[i] = seed;
  for (int i = 0; i < count; i += step) sum += values[i];
  return sum;
}

__attribute__((noinline)) static long with_inner_array(int seed) {
  int values[100000];
  return fill_and_sum(values, 100000, 1000, seed);
}

/* The cycle closes through a table of pointers. */
static long count_down(int depth, int seed);
static long (*volatile steps[])(int, int) = {count_down};

static long count_down(int depth, int seed) {
  volatile int kept[64];
  kept[depth % 64] = seed;
  return depth == 0 ? 0 : steps[0](depth - 1, seed) + kept[depth % 64];
}

/* Takes a large frame at the end, but only for a seed of 0. */
static long rarely_deep(int depth, int seed) {
  volatile int kept[64];
  kept[depth % 64] = seed;
  if (depth == 0) return seed == 0 ? with_inner_array(seed) : 0;
  return rarely_deep(depth - 1, seed) + kept[depth % 64];
}
#pragma omp end declare target

static long fixed(void) {
  long sum = 0;
#pragma omp target parallel for reduction(+ : sum) num_threads(4)
  for (int i = 0; i < 4; i++) {
    int values[200000];
    sum += fill_and_sum(values, 200000, 1000, i) + with_inner_array(i);
  }
  return sum;
}

static long varying(int count) {
  long sum = 0;
#pragma omp target map(tofrom : sum)
  {
    int values[count];
    sum = fill_and_sum(values, count, count / 2, 3);
  }
  return sum;
}

/* Every thread of every team uses most of its stack, and one goes `further`. */
static void recursive(int further) {
  enum { TEAMS = 3, THREADS = 4, DEPTH = 90 };
  long sum = 0;
#pragma omp target teams distribute parallel for reduction(+ : sum) num_teams(TEAMS) num_threads(THREADS)
  for (int i = 0; i < TEAMS * THREADS; i++) sum += count_down(DEPTH + (i == 6 ? further : 0), i);
  CHECK(sum == DEPTH * 66);
}

/* Nothing in the second kernel says what it calls. */
static long through_pointer(int seed) {
  long (*function)(int, int), sum;
#pragma omp target map(from : function)
  function = rarely_deep;
#pragma omp target map(to : function) map(from : sum)
  sum = function(90, seed);
  return sum;
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "bounded"))
    CHECK(fixed() == 300 * 6 && varying(500 * argc) == 6);
  else if (is_case(argc, argv, "neighbours") || is_case(argc, argv, "worker"))
    recursive(is_case(argc, argv, "worker") ? 40 : 0);
  else if (is_case(argc, argv, "unseen"))
    CHECK(through_pointer(2) == 180);
  else if (is_case(argc, argv, "leaf"))
    through_pointer(0);
  else
    CHECK(varying(5000 * argc) == 6);
}
