/* OpenACC's variables have exact bounds and host ranges too, although libgomp maps them. */
/* { dg-do run } */
/* { dg-require { sim && gcc && !stock } } */
/* { dg-options "-g -fno-openmp -fopenacc" } */
/* { dg-doorbell "--check" } */

/* { dg-case compute } */
/* { dg-exit-status 1 } */
/* { dg-output {write of 4 bytes at 0x\w+ outside a mapped section.*openacc.c:\d+ .*just past the end of the mapping } }
 */
/* { dg-output {of 'a', host [^\n]*\(36 bytes\), made by a compute construct at openacc.c:\d+} } */
/* { dg-case data } */
/* { dg-exit-status 1 } */
/* { dg-output {outside a mapped section.*just past the end of [^\n]*\(36 bytes\), made by acc data at openacc.c:\d+} }
 */
/* { dg-case leftovers } */
/* { dg-output {changed 36 bytes that nobody copied back.*never released: [^\n]*made by acc enter data at openacc.c} }
 */
/* { dg-case correct } */
/* { dg-output-not "doorbell: check" } */
#include <openacc.h>

#include "check.h"

static int a[10], b[10];

static void fill(int n) {
  int on_device;
#pragma acc parallel loop copy(a[0 : 9], b[0 : 9]) copyout(on_device) num_gangs(1) num_workers(2)
  for (int i = 0; i < n; i++) {
    a[i] = b[i % 9] + i + 1;
    if (i == 0) on_device = acc_on_device(acc_device_not_host);
  }
  if (!on_device) exit(RAN_ON_HOST);
}

int main(int argc, char** argv) {
  if (is_case(argc, argv, "compute")) fill(8 + argc);
  if (is_case(argc, argv, "data")) {
#pragma acc data copy(a[0 : 9], b[0 : 9])
    fill(8 + argc);
  }
  if (is_case(argc, argv, "leftovers")) {
#pragma acc enter data copyin(a[0 : 9])
    fill(9);
  }
  if (is_case(argc, argv, "correct")) {
    fill(9);
#pragma acc enter data copyin(a, b) wait(1, 2)
#pragma acc parallel loop present(a, b) async(argc) wait(1, 3)
    for (int i = 0; i < 10; i++) b[i] = a[i] + 1;
#pragma acc exit data copyout(a, b) wait(argc)
    CHECK(a[8] == 9 && b[8] == 10 && !acc_is_present(a, sizeof a));
  }
}
