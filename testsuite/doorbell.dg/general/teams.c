/* Teams and threads respect their clauses, and share out every iteration exactly once. */
/* { dg-do run } */
/* { dg-case static } */
/* The device runtime that Clang links in for NVIDIA frees the schedule's table while other lanes may yet read it. */
/* { dg-case dynamic { !(clang && nvptx) } } */
#include "check.h"

enum { N = 1000 };
static int visits[N];

static void check_each_visited_once(void) {
  for (int i = 0; i < N; i++) CHECK(visits[i] == 1);
  memset(visits, 0, sizeof visits);
}

static void clauses(int asked) {
  int teams = 0, threads = 0, ran[8] = {0};
#pragma omp target teams num_teams(asked) thread_limit(3) map(tofrom : teams, threads, ran)
  {
    ran[omp_get_team_num()]++;
    if (omp_get_team_num() == 0) {
      teams = omp_get_num_teams();
#pragma omp parallel
#pragma omp single
      threads = omp_get_num_threads();
    }
  }
  CHECK(teams >= 1 && teams <= asked);
#if !defined __clang__ || defined __OPTIMIZE__ /* Otherwise its runtime takes a wave from three threads. */
  CHECK(threads >= 1 && threads <= 3);
#endif
  for (int team = 0; team < 8; team++) CHECK(ran[team] == (team < teams));
}

static void schedules(void) {
#pragma omp target teams distribute parallel for map(tofrom : visits)
  for (int i = 0; i < N; i++) visits[i]++;
  check_each_visited_once();

#pragma omp target teams distribute parallel for num_teams(3) dist_schedule(static, 7) schedule(static, 2) map(visits)
  for (int i = N - 1; i >= 0; i--) visits[i]++;
  check_each_visited_once();
}

static void dynamic_schedule(void) {
#pragma omp target teams distribute parallel for num_teams(2) schedule(dynamic, 50) collapse(2) map(tofrom : visits)
  for (int row = 0; row < 25; row++)
    for (int column = 0; column < 40; column++) visits[row * 40 + column]++;
  check_each_visited_once();
}

/* Each thread reads what its neighbour wrote before the barrier. */
static void barrier(void) {
  int written[8] = {0}, read[8] = {0}, threads = 0;
#pragma omp target parallel num_threads(8) map(tofrom : written, read, threads)
  {
    const int me = omp_get_thread_num(), count = omp_get_num_threads();
    written[me] = me + 1;
#pragma omp barrier
    read[me] = written[(me + 1) % count];
    if (me == 0) threads = count;
  }
  CHECK(threads > 1);
  for (int i = 0; i < threads; i++) CHECK(read[i] == (i + 1) % threads + 1);
}

/* A team's own variable is shared by its threads, and by no other team. */
static void nested_loops(void) {
  int sums[10] = {0};
#pragma omp target teams distribute num_teams(4) map(tofrom : sums)
  for (int row = 0; row < 10; row++) {
    int sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int column = 0; column < 20; column++) sum += row;
    sums[row] = sum;
  }
  for (int row = 0; row < 10; row++) CHECK(sums[row] == 20 * row);
}

int main(int argc, char** argv) {
  require_device();
  if (is_case(argc, argv, "dynamic")) {
    dynamic_schedule();
    return 0;
  }
  clauses(1);
  clauses(5);
  schedules();
  barrier();
  nested_loops();
}
