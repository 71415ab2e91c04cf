/* Loops without `simd` give the same answers with a thread in every lane, at sizes around every boundary, and a
   program that fixes or counts its threads sees what it asked for. */
/* { dg-do run } */
/* { dg-require { gcc && nvptx } } */
/* { dg-doorbell "--log=info" { !stock } } */
/* { dg-output {loops_meet_at_barriers[^\n]* with a thread in every lane} { !stock } } */
/* { dg-case all } */
/* { dg-case without-solo-teams { !stock } } */
/* { dg-doorbell "--disable=solo-teams" } */
#include "check.h"

enum { MOST = 3000017 };
static int seen[MOST + 1];

#pragma omp declare target
__attribute__((noinline)) static int sum_of(const int* values, int count) {
  int sum = 0;
  for (int i = 0; i < count; i++) sum += values[i];
  return sum;
}
#pragma omp end declare target

static void each_iteration_runs_once(int n) {
  int last = -1;
  memset(seen, 0, sizeof seen);
#pragma omp target teams distribute parallel for map(tofrom : seen[0 : n + 1], last) lastprivate(last)
  for (int i = 0; i < n; i++) {
    seen[i] += i + 1;
    last = i;
  }
#pragma omp target teams distribute parallel for map(tofrom : seen[0 : n + 1]) thread_limit(96)
  for (unsigned long i = n; i > 0; i--) seen[i - 1] += 1;
#pragma omp target parallel for map(tofrom : seen[0 : n + 1])
  for (long i = 0; i < n; i += 1) seen[i] += 1;
  for (int i = 0; i < n; i++) CHECK(seen[i] == i + 3);
  CHECK(seen[n] == 0);
  CHECK(n == 0 || last == n - 1);
}

static void private_arrays_stay_private(int rows, int columns) {
#pragma omp target teams distribute parallel for collapse(2) map(from : seen[0 : rows * columns])
  for (int row = 0; row < rows; row++)
    for (int column = 0; column < columns; column++) {
      int own[9];
      for (int k = 0; k < 9; k++) own[k] = row * k + column;
      seen[row * columns + column] = sum_of(own, 1 + column % 9);
    }
  for (int i = 0; i < rows * columns; i++) {
    const int count = 1 + i % columns % 9;
    CHECK(seen[i] == i / columns * count * (count - 1) / 2 + i % columns * count);
  }
}

static void collapsed_simd(int rows, int columns) {
  long sum = 0;
  int row, column;
#pragma omp target teams distribute parallel for simd collapse(2) map(from : seen[0 : rows * columns])
  for (int y = 0; y < rows; y++)
    for (int x = 0; x < columns; x++) seen[y * columns + x] = y - x;
#pragma omp target teams distribute parallel for simd collapse(3) reduction(+ : sum) map(to : seen[0 : rows * columns])
  for (long z = 0; z < 2; z++)
    for (long y = 0; y < rows; y++)
      for (int x = 0; x < columns; x++) sum += seen[y * columns + x] == y - x;
#pragma omp target parallel for simd collapse(2) lastprivate(row, column) map(from : row, column)
  for (row = 0; row < rows; row++)
    for (column = 0; column < 5; column++) {
    }
  CHECK(sum == 2L * rows * columns && row == rows && column == 5);
}

static void inner_loops_reduce(int rows, int columns) {
#pragma omp target teams distribute map(from : seen[0 : rows])
  for (int row = 0; row < rows; row++) {
    int sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int column = 0; column < columns; column++) sum += row + column;
    seen[row] = sum;
  }
  for (int row = 0; row < rows; row++) CHECK(seen[row] == row * columns + columns * (columns - 1) / 2);
}

static void loops_meet_at_barriers(int rows, int width) {
#pragma omp target teams distribute map(from : seen[0 : rows * (width + 1)])
  for (int row = 0; row < rows; row++) {
    int shared[300], sum = 0, singles = 0;
#pragma omp parallel
    {
#pragma omp for reduction(+ : sum)
      for (int k = 0; k < width; k++) sum += shared[k] = row + k;
      for (int round = 0; round < 2; round++) {
#pragma omp single
        singles++;
      }
#pragma omp for
      for (int k = 0; k < width; k++) seen[row * (width + 1) + k] = sum - shared[width - 1 - k];
    }
    seen[row * (width + 1) + width] = singles;
  }
  for (int i = 0; i < rows * (width + 1); i++) {
    const int row = i / (width + 1), k = i % (width + 1);
    CHECK(seen[i] == (k == width ? 2 : row * width + width * (width - 1) / 2 - (row + width - 1 - k)));
  }
}

static void written_as_for_cuda(int teams) {
  int threads = 0;
#pragma omp target teams num_teams(teams) thread_limit(100) map(from : seen[0 : teams * 100]) reduction(max : threads)
  {
    int shared[100];
#pragma omp parallel num_threads(100)
    {
      const int own = omp_get_thread_num(), count = omp_get_num_threads();
      shared[own] = own + omp_get_team_num();
#pragma omp barrier
      seen[omp_get_team_num() * 100 + own] = shared[count - 1 - own];
      if (own == 0) threads = count;
    }
  }
  CHECK(threads >= 1 && threads <= 100);
  for (int i = 0; i < teams * 100; i++) CHECK(i % 100 >= threads || seen[i] == threads - 1 - i % 100 + i / 100);
}

static void fixed_threads_are_kept(int n) {
  int threads = 0;
  int next = 0;
#pragma omp target parallel num_threads(5) map(tofrom : seen[0 : n]) reduction(+ : threads)
  {
#pragma omp for nowait
    for (int i = 0; i < n; i++) seen[i] = -1;
    threads++;
  }
  CHECK(threads == 5);
#pragma omp target parallel for if (parallel : n < 0) firstprivate(next) map(from : seen[0 : n])
  for (int i = 0; i < n; i++) seen[i] = next++;
  for (int i = 0; i < n; i++) CHECK(seen[i] == i);
}

#pragma omp declare target
/* Returns how many of its words this thread found wrong. */
static inline int fill_and_read_backwards(int* shared, int words) {
  const int team = omp_get_team_num(), first = omp_get_thread_num(), step = omp_get_num_threads();
  int wrong = 0;
  for (int k = first; k < words; k += step) shared[k] = team + k;
#pragma omp barrier
  for (int k = words - 1 - first; k >= 0; k -= step) wrong += shared[k] != team + k;
  return wrong;
}
#pragma omp end declare target

/* clang-format off */
#define CHECK_TEAMS_SHARING(words, team_count)                                                  \
  do {                                                                                          \
    const int asked = (team_count);                                                             \
    int wrong = 0, counted = 0;                                                                 \
    _Pragma("omp target teams num_teams(asked) thread_limit(64) reduction(+ : wrong, counted)") \
    {                                                                                           \
      int shared[words];                                                                        \
      counted++;                                                                                \
      _Pragma("omp parallel reduction(+ : wrong)")                                              \
      wrong += fill_and_read_backwards(shared, words);                                          \
    }                                                                                           \
    CHECK(wrong == 0 && counted == asked);                                                      \
  } while (0)
/* clang-format on */

/* More teams than are launched; then arrays for the launch's shared memory, for more than is its due, and for none. */
static void teams_share_arrays(void) {
  CHECK_TEAMS_SHARING(100, 70001);
  CHECK_TEAMS_SHARING(3000, 1500);
  CHECK_TEAMS_SHARING(13000, 700);
  CHECK_TEAMS_SHARING(20000, 300);
}

static void thread_numbers_stay_in_range(int n) {
  int highest = 0;
#pragma omp target teams distribute parallel for reduction(max : highest) map(tofrom : highest)
  for (int i = 0; i < n; i++) highest = omp_get_thread_num() > highest ? omp_get_thread_num() : highest;
  CHECK(highest > 0 && highest < 8);
}

int main(void) {
  require_device();
  static const int sizes[] = {0, 1, 31, 255, 256, 257, 1000, 65537, 236544, 236545, MOST};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) each_iteration_runs_once(sizes[i]);
  private_arrays_stay_private(1201, 1013);
  collapsed_simd(1201, 1013);
  collapsed_simd(3, 2);
  inner_loops_reduce(5003, 700);
  inner_loops_reduce(3, 17);
  loops_meet_at_barriers(2001, 300);
  loops_meet_at_barriers(7, 33);
  written_as_for_cuda(500);
  teams_share_arrays();
  fixed_threads_are_kept(1000);
  thread_numbers_stay_in_range(100000);
}
