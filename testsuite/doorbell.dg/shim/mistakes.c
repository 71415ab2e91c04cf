/* A mapping mistake names the host range, the mapping that it collides with and the construct. */
/* { dg-do run } */
/* { dg-require { gcc && full } } */
/* { dg-case extend } */
/* { dg-shouldfail "the section reaches past the mapped one" } */
/* { dg-output {^(\w+) (\w+) (\w+) (\w+)\ndoorbell: host range \[\2, \4\) \(48 bytes\) lies partly } } */
/* { dg-output {outside \[\1, \3\) \(32 bytes\), which is mapped on device 0\n} } */
/* { dg-output {  in the construct at \S+\+0x\w+\s+libgomp: .*\2\.\.\4.*\1\.\.\3} } */
/* { dg-case update } */
/* { dg-shouldfail "the section reaches past the mapped one" } */
/* { dg-output {\(64 bytes\) lies partly outside .* \(32 bytes\)} } */
/* { dg-case member } */
/* { dg-shouldfail "its siblings are mapped without it" } */
/* { dg-output {\(4 bytes\) belongs to a structure whose member .* was mapped on device 0 without it.*\nlibgomp: } } */
/* { dg-case device } */
/* { dg-shouldfail "offloading is mandatory" } */
/* { dg-output {there is no device 7: the devices are 0 to 0} } */
/* { dg-case kind } */
/* { dg-shouldfail "no compiler emits this kind" } */
/* { dg-output {does not know \(0xee\); run it with --runtime=plugin} } */
#include "check.h"

void GOMP_target_enter_exit_data(int, size_t, void**, size_t*, unsigned short*, unsigned, void**);

int main(int argc, char** argv) {
  require_device();
  int a[16] = {0};
  struct {
    int first, second, third;
  } s = {0};
  fprintf(stderr, "%p %p %p %p\n", (void*)a, (void*)(a + 4), (void*)(a + 8), (void*)(a + 16));
#pragma omp target enter data map(to : a[0 : 8], s.first, s.third)
  /* NOLINTBEGIN(bugprone-branch-clone): the branches differ in their pragmas. */
  if (is_case(argc, argv, "extend")) {
#pragma omp target map(a[4 : 12])
    a[4]++;
  } else if (is_case(argc, argv, "update")) {
#pragma omp target update from(a)
  } else if (is_case(argc, argv, "member")) {
#pragma omp target enter data map(to : s.first, s.second)
  } else if (is_case(argc, argv, "device")) {
#pragma omp target update from(a[0 : 8]) device(7)
  } else {
    GOMP_target_enter_exit_data(-1, 1, (void*[]){a}, (size_t[]){4}, (unsigned short[]){0xee}, 0, NULL);
  }
  /* NOLINTEND(bugprone-branch-clone) */
}
