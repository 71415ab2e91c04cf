/* --check is silent about correct code that comes close to each of its rules, and only warns of leftovers. */
/* { dg-do run } */
/* { dg-require { sim && !stock } } */
/* { dg-doorbell "--check" } */

/* { dg-case silent } */
/* { dg-output-not "doorbell:" } */
/* { dg-case leftovers { full } } */
/* { dg-output {warning: the device changed 8 bytes that nobody copied back, in the mapping of [^\n]*\(40 bytes\)} } */
/* { dg-output {[^\n]*; and 2 more like it\n[^\n]*warning: never released: the mapping of [^\n]*\(24 bytes\)} } */
/* { dg-case failure { full } } */
/* { dg-exit-status 3 } */
/* { dg-output "warning: the device changed 8 bytes" } */
/* { dg-output-not "never released" } */
/* { dg-case unfetched { full } } */
/* { dg-output "warning: the device changed 800 bytes that nobody copied back" } */
#include "check.h"

enum { N = 200 };

struct Record {
  char tag;
  unsigned low : 3, high : 9;
  double value;
};

static void copy_what_was_never_written(void) {
  struct Record from[N], to[N];
  char bytes[7], more[7];
#pragma omp target teams distribute parallel for map(alloc : from, bytes) map(from : to, more)
  for (int i = 0; i < N; i++) {
    from[i].high = i;
    if (i % 2) from[i].value = i;
    to[i] = from[i];
    if (from[i].high == 5) to[i].tag = 'x';
    if (i < 7) more[i] = bytes[i];
  }
  CHECK(to[5].tag == 'x' && to[7].value == 7 && to[8].high == 8);
}

static void share_words_and_synchronise(void) {
  char marks[N];
  short small = 0;
  int locked = 0, sum = 0, last = 0, a[N], b[N];
#pragma omp target teams distribute parallel for num_teams(3) map(from : marks) map(tofrom : small, last) \
    reduction(+ : sum)
  for (int i = 0; i < N; i++) {
    marks[i] = i % 100;
    sum += i;
#pragma omp atomic
    small += 2;
#pragma omp atomic write
    last = i + 1;
  }
  CHECK(marks[N - 1] == 99 && small == 2 * N && sum == N * (N - 1) / 2 && last > 0);

#pragma omp target parallel map(alloc : a) map(from : b) map(tofrom : locked)
  {
#pragma omp for
    for (int i = 0; i < N; i++) a[i] = i;
#pragma omp for nowait
    for (int i = 0; i < N; i++) b[i] = a[N - 1 - i];
    if (omp_get_thread_num() < 3) {
#pragma omp critical
      locked++;
    }
  }
  CHECK(b[0] == N - 1 && locked == 3);
}

static void hand_over_between_teams(void) {
  int data = 0, ready = 0, received = 0;
#pragma omp target teams num_teams(2) map(tofrom : data, ready, received)
#pragma omp parallel num_threads(1)
  if (omp_get_team_num() == 1) {
    data = 42;
#pragma omp atomic write seq_cst
    ready = 1;
  } else {
    for (int seen = 0; !seen;) {
#pragma omp atomic read seq_cst
      seen = ready;
    }
    received = data;
  }
  CHECK(received == 42);
}

/* Long enough to be watched for a standstill, with all its progress in memory. */
static void count_in_memory(void) {
  int total = 0;
#pragma omp target map(from : total)
  {
    volatile int i, j;
    for (i = 0; i < 100000; i++)
      for (j = 0; j < 10; j++) continue;
    total = i;
  }
  CHECK(total == 100000);
}

/* The last values of `work` are not needed, which is no loss so long as `result` comes back. */
static void iterate(int fetches) {
  int work[N] = {0}, result[N] = {0};
#pragma omp target data map(to : work, result)
  {
    for (int step = 0; step < 2; step++) {
#pragma omp target teams distribute parallel for
      for (int i = 0; i < N; i++) result[i] += work[i]++;
    }
#pragma omp target update from(result) if (fetches)
  }
  CHECK(result[N - 1] == fetches);
}

static void leave_things_behind(void) {
  static int changed[10], kept[6];
  for (volatile int round = 0; round < 3; round++) {
#pragma omp target map(to : changed)
    changed[2] = 1, changed[5] = 1;
  }
#pragma omp target enter data map(to : kept)
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "leftovers")) return leave_things_behind(), 0;
  if (is_case(argc, argv, "failure")) return leave_things_behind(), 3;
  if (is_case(argc, argv, "unfetched")) return iterate(0), 0;
  iterate(1);
  copy_what_was_never_written();
  share_words_and_synchronise();
  hand_over_between_teams();
  count_in_memory();
}
