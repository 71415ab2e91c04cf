// Ordinary ways of sharing mapped memory, and of leaving parts of it unwritten, about which --check has nothing to say.
// { dg-do run }
// { dg-require { sim && !stock } }
// { dg-options "-O3" }
// { dg-doorbell "--check" }
// { dg-output-not "doorbell:" }
#include "check.h"

#pragma omp declare target
int hits;
#pragma omp end declare target

namespace {

constexpr int N = 300;

/// The compiler may load these in every thread, although only one uses them.
void one_thread_updates(int chosen) {
  int count = 0;
  bool found = false;
#pragma omp target teams distribute parallel for map(tofrom : count, found)
  for (int i = 0; i < N; i++) {
    for (int j = 0; j < chosen; j++)
      if (i == chosen && j % 2) count += j, hits++;
    if (i % 7 == 3) found = true;
  }
#pragma omp target update from(hits)
  CHECK(count == 4 && hits == 2 && found);
}

void small_team_takes_turns() {
  int a[32], b[32], scale = 0, last;
#pragma omp target teams num_teams(1) thread_limit(32) map(from : a, b, scale, last)
#pragma omp parallel
  {
#pragma omp single
    scale = 3;
#pragma omp for lastprivate(last)
    for (int i = 0; i < 32; i++) last = a[i] = scale * i;
#pragma omp for schedule(dynamic)
    for (int i = 0; i < 32; i++) b[i] = a[31 - i];
#pragma omp sections
    {
      a[0] = b[1];
#pragma omp section
      a[1] = b[0];
    }
  }
  CHECK(a[0] == 90 && a[1] == 93 && last == 93);
}

void teams_alternate_with_their_threads() {
  constexpr int kRows = 3, kPitch = 72, kColumns = 67;
  float grid[kRows * kPitch], totals[kRows];
#pragma omp target teams distribute map(from : grid, totals)
  for (int row = 0; row < kRows; row++) {
    totals[row] = row;
#pragma omp parallel for simd
    for (int i = 0; i < kColumns; i++) grid[row * kPitch + i] = totals[row] + 1;
    for (int i = 0; i < kColumns; i++) totals[row] += grid[row * kPitch + i];
  }
  CHECK(totals[2] == 2 + 3 * kColumns);
}

void tickets_and_histograms() {
  int next = 0, slots[N], bins[4] = {};
  double largest = 0;
#pragma omp target teams distribute parallel for map(tofrom : next) map(from : slots) reduction(+ : bins) \
    reduction(max : largest)
  for (int i = 0; i < N; i++) {
    int mine;
#pragma omp atomic capture
    mine = next++;
    slots[mine] = 1;
    bins[i % 4]++;
    largest = i > largest ? i : largest;
  }
  CHECK(slots[N - 1] == 1 && bins[3] == N / 4 && largest == N - 1);
}

void odd_sizes_and_members() {
  struct {
    char unmapped, flag;
    short small;
    float position[3];
    int beyond;
  } s = {0, 1, 2, {3, 4, 5}, 0};
  char text[5] = "abcd";
  float sum;
#pragma omp target map(to : s.flag, s.small, s.position, text[1 : 3]) map(from : sum)
  sum = s.flag + s.small + s.position[0] + s.position[1] + s.position[2] + text[1] + text[2] + text[3];
  CHECK(sum == 15 + 'b' + 'c' + 'd');
}

/// The compiler may evaluate both sides, of which one was never written.
void unwritten_but_unused() {
  int valid[N], values[N], result[N];
#pragma omp target data map(alloc : valid, values) map(from : result)
  {
#pragma omp target teams distribute parallel for simd
    for (int i = 0; i < N; i++) {
      valid[i] = i % 3 == 0;
      if (valid[i]) values[i] = i;
    }
#pragma omp target teams distribute parallel for simd
    for (int i = 0; i < N; i++) result[i] = valid[i] && values[i] > 10 ? 2 * values[i] + 1 : -1;
  }
  CHECK(result[12] == 25 && result[13] == -1);
}

}  // namespace

int main(int argc, char**) {
  require_device();
  one_thread_updates(argc + 4);
  small_team_takes_turns();
  teams_alternate_with_their_threads();
  tickets_and_histograms();
  odd_sizes_and_members();
  unwritten_but_unused();
}
