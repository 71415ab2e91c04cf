/* One of each construct, for an OMPT tool to watch.  */
#include <omp.h>

int main(void) {
  int kept[100] = {1}, passed[2000] = {2}, on_host = 1;
#pragma omp target enter data map(to : kept)
#pragma omp target teams distribute parallel for num_teams(2) map(to : passed) map(from : on_host) map(tofrom : kept)
  for (int i = 0; i < 1; i++) kept[0] += passed[0], on_host = omp_is_initial_device();
#pragma omp target update from(kept[0 : 10])
#pragma omp target exit data map(delete : kept)
  return on_host || kept[0] != 3;
}
