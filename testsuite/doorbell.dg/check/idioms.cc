// Ordinary ways of sharing mapped memory, and of leaving parts of it unwritten, about which --check has nothing to say.
// Clang 21 crashes on the reduction of an array with -g.
// { dg-do run }
// { dg-require { sim && !stock } }
// { dg-options "-O3" }
// { dg-options "-g" { clang != 21 } }
// { dg-doorbell "--check" }
// { dg-output-not "doorbell:" }
#include "check.h"

#pragma omp declare target
int hits, step, left[8], right[8];
[[gnu::noinline]] int team_size() { return omp_get_num_threads(); }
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
  constexpr int rows = 3, pitch = 72, columns = 67;
  float grid[rows * pitch], totals[rows];
#pragma omp target teams distribute map(from : grid, totals)
  for (int row = 0; row < rows; row++) {
    totals[row] = row;
#pragma omp parallel for simd
    for (int i = 0; i < columns; i++) grid[row * pitch + i] = totals[row] + 1;
    for (int i = 0; i < columns; i++) totals[row] += grid[row * pitch + i];
  }
  CHECK(totals[2] == 2 + 3 * columns);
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

/// An atomic store may look like any other, and an atomic update may begin with an ordinary load.
void atomics_among_themselves() {
  int latest = 0, marks[8] = {};
  double levels[8] = {};
#pragma omp target teams distribute parallel for num_teams(3) map(tofrom : latest, marks, levels)
  for (int i = 0; i < N; i++) {
#pragma omp atomic write
    latest = i + 1;
    __atomic_store_n(&marks[i % 8], i + 1, __ATOMIC_RELAXED);
    if (i % 3) {
#pragma omp atomic
      levels[i % 8] += 1;
    } else {
#pragma omp atomic write
      levels[i % 8] = i + 1;
    }
  }
  CHECK(latest > 0 && marks[7] > 0 && levels[7] > 0);
}

/// With sequential code beside its parallel regions, Clang builds barriers from atomics and spinning.
void barriers_without_the_instruction() {
  int a[N], b[N], threads = 0;
#pragma omp target teams num_teams(1) thread_limit(192) map(from : a, b) map(tofrom : threads)
  {
    int (*volatile ask)() = team_size;
    threads = ask();
#pragma omp parallel
    {
#pragma omp for
      for (int i = 0; i < N; i++) a[i] = i + threads;
#pragma omp for schedule(dynamic)
      for (int i = 0; i < N; i++) b[i] = a[N - 1 - i];
#pragma omp for
      for (int i = 0; i < N; i++) a[i] = b[N - 1 - i];
    }
  }
  CHECK(a[5] == 6);
}

/// The last thread to arrive sees what the others did before they took their tickets.
void last_one_adds_up() {
  int parts[N], arrived = 0, total = 0;
#pragma omp target teams distribute parallel for num_teams(3) map(alloc : parts) map(tofrom : arrived, total)
  for (int i = 0; i < N; i++) {
    parts[i] = 2;
    int ticket;
#pragma omp atomic capture seq_cst
    ticket = ++arrived;
    for (int k = 0; k < N && ticket == N; k++) total += parts[k];
  }
  CHECK(total == 2 * N);
}

/// One instruction goes through two variables that may be neighbours, and lanes store to one place in their order.
void tables_and_scatters(int n) {
  int keys[N], last[8];
  for (int i = 0; i < N; i++) keys[i] = i % 8;
#pragma omp target map(to : keys) map(from : last)
  {
    for (int i = 0; i < n; i++) (i < 8 ? left : right)[i % 8] = i;
    for (int i = 0; i < N; i++) last[keys[i]] = i;
  }
  CHECK(last[(N - 1) % 8] == N - 1);
}

/// Clang lets every thread run the sequential loop, and thread 0 alone do its stores.
void sequential_code_in_every_thread() {
  int a[N], sum = 0;
#pragma omp target map(from : a) map(tofrom : sum)
  {
#pragma omp parallel for
    for (int i = 0; i < N; i++) a[i] = 1;
    for (step = 0; step < N; step++)
      if (a[step] != 1) sum++;
  }
  CHECK(sum == 0);
}

void dynamic_chunks_in_turn() {
  int visits[4 * N] = {};
#pragma omp target teams distribute parallel for num_teams(2) schedule(dynamic, 50) map(tofrom : visits)
  for (int i = 0; i < 4 * N; i++) visits[i]++;
  CHECK(visits[0] == 1 && visits[4 * N - 1] == 1);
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
  atomics_among_themselves();
  barriers_without_the_instruction();
  last_one_adds_up();
  dynamic_chunks_in_turn();
  sequential_code_in_every_thread();
  tables_and_scatters(argc + 15);
}
