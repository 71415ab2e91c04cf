/* Regions in flight together each keep their own team count. GCC's device runtime holds that count in a global, so two
   that overlap carelessly skip or repeat iterations, as they do under GCC's own plugin for AMD. */
/* { dg-do run } */
/* { dg-require { !(gcc && amdgcn && stock) } } */
#include "check.h"

enum { REGIONS = 6, ROUNDS = 3, N = 300 };
static int visits[REGIONS][N];

static void check_visits(void) {
  for (int region = 0; region < REGIONS; region++)
    for (int i = 0; i < N; i++) CHECK(visits[region][i] == ROUNDS);
  memset(visits, 0, sizeof visits);
}

static void with_nowait(void) {
  for (int round = 0; round < ROUNDS; round++) {
    for (int region = 0; region < REGIONS; region++) {
      int* row = visits[region];
#pragma omp target teams distribute parallel for num_teams(region + 1) thread_limit(2 + round) map(row[0 : N]) nowait
      for (int i = 0; i < N; i++) row[i]++;
    }
#pragma omp taskwait
  }
  check_visits();
}

static void with_threads(void) {
#pragma omp parallel for num_threads(REGIONS)
  for (int region = 0; region < REGIONS; region++) {
    int* row = visits[region];
    for (int round = 0; round < ROUNDS; round++) {
#pragma omp target teams distribute parallel for num_teams(region + 1) thread_limit(2 + round) map(row[0 : N])
      for (int i = 0; i < N; i++) row[i]++;
    }
  }
  check_visits();
}

int main(void) {
  require_device();
  with_nowait();
  with_threads();
}
