/* Combined constructs give the same answers with a team in every lane, under each schedule and at sizes around every
   boundary, and a program that can count its teams sees what it asked for. */
/* { dg-do run } */
/* { dg-require { gcc && nvptx } } */
/* { dg-doorbell "--log=info" { !stock } } */
/* { dg-output-not {kernel (schedules|with_simd|mixed|rows_|counts_)\S* uses (?![^\n]*team in every)} { !stock && gcc ==
 * 12 } } */
#include "check.h"

enum { MOST = 1100003 };
static int seen[MOST + 1];

static void schedules(int n) {
  memset(seen, 0, sizeof seen);
#pragma omp target data map(tofrom : seen[0 : n + 1])
  {
#pragma omp target teams distribute map(alloc : seen[0 : n + 1])
    for (int i = 0; i < n; i++) seen[i] += i;
#pragma omp target teams distribute parallel for schedule(static, 1) map(alloc : seen[0 : n + 1])
    for (int i = 0; i < n; i++) seen[i] += 1;
#pragma omp target teams distribute parallel for schedule(static, 7) map(alloc : seen[0 : n + 1])
    for (long i = n - 1; i >= 0; i--) seen[i] += 2;
#pragma omp target teams distribute parallel for schedule(dynamic, 64) map(alloc : seen[0 : n + 1])
    for (int i = -5; i < n - 5; i++) seen[i + 5] += 4;
#pragma omp target teams distribute parallel for schedule(guided) map(alloc : seen[0 : n + 1])
    for (unsigned long i = 0; i < 3UL * n; i += 3) seen[i / 3] += 8;
#pragma omp target teams distribute parallel for schedule(runtime) map(alloc : seen[0 : n + 1])
    for (int i = 0; i < n; i++) seen[i] += 32;
#pragma omp target teams distribute parallel for num_teams(3) thread_limit(70) map(alloc : seen[0 : n + 1])
    for (int i = 0; i < n; i++) seen[i] += 16;
  }
  for (int i = 0; i < n; i++) CHECK(seen[i] == i + 63);
  CHECK(seen[n] == 0);
}

static void with_simd(int n) {
  long sum = 0;
  float highest = -1;
  int odd = 0, even = 0;
#pragma omp target teams distribute parallel for simd map(from : seen[0 : n])
  for (int i = 2 * n; i > 0; i -= 2) seen[i / 2 - 1] = i;
#pragma omp target teams distribute parallel for simd reduction(+ : sum, odd, even) reduction(max : highest) \
    map(to : seen[0 : n])
  for (long i = 0; i < n; i++) {
    sum += seen[i];
    odd += i % 2;
    even += 1 - i % 2;
    highest = seen[i] > highest ? seen[i] : highest;
  }
  CHECK(sum == (long)n * (n + 1) && odd == n / 2 && even == n - odd && highest == (n > 0 ? 2 * n : -1));
}

static void mixed_widths(int n, signed char small, unsigned short medium, float real) {
#pragma omp target teams distribute parallel for map(from : seen[0 : n])
  for (int i = 0; i < n; i++) seen[i] = small + medium + (int)real + i;
  for (int i = 0; i < n; i++) CHECK(seen[i] == small + medium + (int)real + i);
}

__attribute__((noipa)) static void mixed_flags(int n, signed char first, signed char second, _Bool third, _Bool last) {
#pragma omp target teams distribute parallel for map(from : seen[0 : n])
  for (int i = 0; i < n; i++) seen[i] = (third ? first : second) * i + (last ? second : first);
  for (int i = 0; i < n; i++) CHECK(seen[i] == (third ? first : second) * i + (last ? second : first));
}

static void rows_of_every_length(int n) {
  enum { LONGEST = 40 };
  int terms[LONGEST];
  for (int k = 0; k < LONGEST; k++) terms[k] = 2 * k + 1;
#pragma omp target teams distribute parallel for map(from : seen[0 : n])
  for (int i = 0; i < n; i++) {
    int sum = 0;
    for (int k = 0; k < i % LONGEST; k++) sum += terms[k];
    seen[i] = sum;
  }
  for (int i = 0; i < n; i++) CHECK(seen[i] == i % LONGEST * (i % LONGEST));
}

/* Whole warps, parts of warps and lanes that disagree all update one address. */
static void counts_and_takes_places(int n) {
  int thirds = 0, taken = 0;
  long total = 0, odd_total = 0;
  memset(seen, 0, sizeof seen);
#pragma omp target teams distribute parallel for map(tofrom : thirds, taken, total, odd_total, seen[0 : n + 1])
  for (int i = 0; i < n; i++) {
#pragma omp atomic
    total += i;
    if (i % 3 == 0) {
#pragma omp atomic
      thirds++;
    }
    if (i % 2 == 0) continue;
    int place;
#pragma omp atomic capture
    place = taken++;
    seen[place]++;
#pragma omp atomic
    odd_total += i;
  }
  CHECK(thirds == (n + 2) / 3 && taken == n / 2 && total == n * (n - 1L) / 2 && odd_total == (long)taken * taken);
  for (int i = 0; i <= n; i++) CHECK(seen[i] == (i < taken));
}

/* Small inputs that are only read reach each team by itself. Those that are changed must arrive once, before all. */
static void small_inputs(int n) {
  int steps[4] = {3, 5, 7, n}, count[1] = {2};
  int* const alias = steps;
#pragma omp target data map(from : seen[0 : n])
  {
#pragma omp target teams distribute parallel for map(to : steps) map(alloc : seen[0 : n])
    for (int i = 0; i < n; i++) seen[i] = steps[i % 4];
#pragma omp target teams distribute parallel for map(to : steps) map(tofrom : count) map(alloc : seen[0 : n])
    for (int i = 0; i < n; i++) {
      seen[i] += steps[0];
#pragma omp atomic
      count[0]++;
    }
#pragma omp target teams distribute parallel for map(tofrom : steps) map(alloc : seen[0 : n])
    for (int i = 0; i < n; i++) {
      seen[i] += steps[1];
#pragma omp atomic
      alias[2]++;
    }
  }
  CHECK(count[0] == n + 2 && steps[2] == n + 7);
  for (int i = 0; i < n; i++) CHECK(seen[i] == (i % 4 == 3 ? n : 3 + i % 4 * 2) + 8);
}

/* Every lane of these has work, however few iterations there are. */
static void inner_simd(int rows) {
  memset(seen, 0, sizeof seen);
#pragma omp target teams distribute parallel for map(tofrom : seen[0 : 3 * rows])
  for (int row = 0; row < rows; row++) {
#pragma omp simd
    for (int k = 0; k < 3; k++) seen[3 * row + k] += k + 1;
  }
  for (int i = 0; i < 3 * rows; i++) CHECK(seen[i] == i % 3 + 1);
}

static void last_iteration_stays(int n) {
  int last = -1, index = -1;
#pragma omp target teams distribute parallel for lastprivate(last) map(tofrom : last)
  for (int i = 0; i < n; i++) last = 3 * i;
#pragma omp target teams distribute parallel for simd lastprivate(index) map(tofrom : index)
  for (index = 0; index < n; index++) {
  }
  CHECK(last == 3 * (n - 1) && index == n);
}

static void counted_teams_are_kept(int n) {
  int teams = 0, next = 0;
#pragma omp target teams num_teams(5) reduction(+ : teams) map(from : seen[0 : n])
  {
    teams++;
#pragma omp distribute parallel for
    for (int i = 0; i < n; i++) seen[i] = -1;
  }
  CHECK(teams == 5);
#pragma omp target teams distribute num_teams(1) firstprivate(next) map(from : seen[0 : n])
  for (int i = 0; i < n; i++) seen[i] = next++;
  for (int i = 0; i < n; i++) CHECK(seen[i] == i);
}

static void threads_stay_within_their_bound(int n) {
  int most = 0, threads = 0;
#pragma omp target map(from : most)
  most = omp_get_max_threads();
#pragma omp target parallel reduction(+ : threads) map(from : seen[0 : n])
  {
#pragma omp for nowait
    for (int i = 0; i < n; i++) seen[i] = i;
    threads++;
  }
  CHECK(threads >= 1 && threads <= most);
}

int main(void) {
  require_device();
  static const int sizes[] = {0, 1, 31, 128, 129, 1000, 33792, 270336, 270337, MOST};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    schedules(sizes[i]);
    with_simd(sizes[i]);
    rows_of_every_length(sizes[i]);
    counts_and_takes_places(sizes[i]);
  }
  mixed_widths(1000, -3, 65000, 7.5F);
  mixed_flags(1000, -3, 5, 1, 0);
  mixed_flags(1000, 7, -9, 0, 1);
  for (int n = 1000; n < MOST; n *= 3) small_inputs(n);
  inner_simd(1001);
  last_iteration_stays(300007);
  counted_teams_are_kept(1000);
  threads_stay_within_their_bound(1000);
}
