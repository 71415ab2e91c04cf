/* Each device knows its number and its ICVs, in a library's image as in the program's, and has a UID of its own. */
/* { dg-do run } */
/* { dg-require { gcc && !stock } } */
/* { dg-shared-library support/icvs-library.c } */
/* { dg-set-target-env-var OMP_NUM_TEAMS_DEV_0 3 } */
/* { dg-set-target-env-var OMP_NUM_TEAMS_DEV 2 } */
/* { dg-case one } */
/* { dg-case two { gfx906 && sim } } */
/* { dg-doorbell "--device=sim:gfx906,gfx906" } */
/* { dg-case two { gfx90a && sim } } */
/* { dg-doorbell "--device=sim:gfx90a,gfx90a" } */
#include "check.h"

int device_number_in_library(int device);
int teams_in_library(int device);

/* libgomp refuses a copy between two device numbers, but an address says whose memory it is. */
static void copy_from_peer(void) {
  const int host = omp_get_initial_device(), sent = 42;
  int received = 0;
  void *const first = omp_target_alloc(sizeof sent, 0), *const second = omp_target_alloc(sizeof sent, 1);
  CHECK(omp_target_memcpy(second, &sent, sizeof sent, 0, 0, 1, host) == 0);
  if (omp_target_memcpy(first, second, sizeof sent, 0, 0, 0, 1) != 0)
    CHECK(omp_target_memcpy(first, second, sizeof sent, 0, 0, 0, 0) == 0);
  CHECK(omp_target_memcpy(&received, first, sizeof sent, 0, 0, host, 0) == 0 && received == sent);
}

int main(int argc, char** argv) {
  require_device();
  CHECK(!is_case(argc, argv, "two") || omp_get_num_devices() == 2);
  if (is_case(argc, argv, "two")) copy_from_peer();
  for (int device = 0; device < omp_get_num_devices(); device++) {
    int number = -1, teams = 0;
#pragma omp target teams device(device) map(from : number) reduction(+ : teams)
    {
#pragma omp parallel num_threads(1)
      number = omp_get_device_num();
      teams += 1;
    }
    CHECK(number == device && device_number_in_library(device) == device);
    CHECK(teams == (device == 0 ? 3 : 2) && teams_in_library(device) == teams);
#if __GNUC__ >= 13
    int limit = 0;
#pragma omp target device(device) map(from : limit)
    {
      limit = omp_get_max_teams();
      omp_set_num_teams(4);
    }
    CHECK(limit == teams);
#endif
#if __GNUC__ >= 15
    const char* const uid = omp_get_uid_from_device(device);
    CHECK(uid && *uid && omp_get_device_from_uid(uid) == device);
#endif
  }
}
