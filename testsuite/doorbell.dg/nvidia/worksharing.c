/* Dynamic loops, sections, single and barriers on our device runtime, and tasks on GCC's in the same image. */
/* { dg-do run } */
/* { dg-require { gcc && nvptx } } */
/* { dg-doorbell "--log=info" { !stock } } */
/* { dg-output "uses GCC's device runtime: it calls GOMP_task" { !stock } } */
/* { dg-output-not {kernel (loops|sections)[^ ]* uses GCC's} } */
#include "check.h"

enum { N = 10007 };
static int seen[N];

static void loops(long n, unsigned long long base) {
  long last = 0;
  memset(seen, 0, sizeof seen);
#pragma omp target parallel map(tofrom : seen, last)
  {
#pragma omp for schedule(dynamic, 7) nowait
    for (long i = 0; i < n; i++) {
#pragma omp atomic
      seen[i] += 1;
    }
#pragma omp for schedule(guided, 3) lastprivate(last)
    for (long i = n - 1; i >= 0; i -= 2) {
#pragma omp atomic
      seen[i] += 10;
      last = i;
    }
#pragma omp for schedule(monotonic : dynamic)
    for (unsigned long long i = base; i < base + n; i++) seen[i - base] *= 2;
  }
#pragma omp target parallel for schedule(dynamic, 100) map(tofrom : seen)
  for (int i = 0; i < N; i++) seen[i] += 100;
#pragma omp target teams distribute parallel for schedule(guided) map(tofrom : seen)
  for (int i = 0; i < N; i++) seen[i] += 1000;
  for (long i = 0; i < N; i++) CHECK(seen[i] == 1100 + (i >= n ? 0 : (n - 1 - i) % 2 == 0 ? 22 : 2));
  CHECK(n == 0 || last == (n - 1) % 2);
}

static void sections(void) {
  int singles = 0, parts[3] = {0}, late = 0, threads = 0;
#pragma omp target parallel num_threads(5) map(tofrom : singles, parts, late, threads)
  {
    for (int round = 0; round < 50; round++) {
#pragma omp single nowait
      {
#pragma omp atomic
        singles++;
      }
    }
#pragma omp sections
    {
      parts[0]++;
#pragma omp section
      parts[1] += 2;
#pragma omp section
      parts[2] += 3;
    }
#pragma omp critical
    threads++;
#pragma omp barrier
    if (threads != omp_get_num_threads() || parts[2] != 3) late = 1;
  }
  CHECK(singles == 50 && parts[0] == 1 && parts[1] == 2 && parts[2] == 3 && threads == 5 && !late);
}

static void tasks(void) {
  int done = 0;
#pragma omp target teams num_teams(40) map(tofrom : done)
#pragma omp parallel
#pragma omp master
  for (int i = 0; i < 5; i++) {
#pragma omp task
#pragma omp atomic
    done++;
  }
  CHECK(done == 200);
}

int main(void) {
  require_device();
  loops(0, 0);
  loops(3, 1ULL << 63);
  loops(N, (1ULL << 63) - 5);
  sections();
  tasks();
}
