/* Outside their loops all gangs run the same code, so each stores the same value and then reads it. That is no race. */
/* { dg-do run } */
/* { dg-require { sim && gcc && !stock } } */
/* { dg-options "-fno-openmp -fopenacc" } */
/* { dg-doorbell "--check" } */
/* { dg-output-not "doorbell: check" } */
#include <openacc.h>

#include "check.h"

#pragma acc routine seq
__attribute__((noipa)) static int fetch(const int* from) { return *from; }

int main(void) {
  int width = 0, widths[4];
#pragma acc parallel num_gangs(4) num_workers(1) copy(width) copyout(widths)
  {
    width = acc_on_device(acc_device_not_host) ? 7 : RAN_ON_HOST;
#pragma acc loop gang
    for (int i = 0; i < 4; i++) widths[i] = fetch(&width);
  }
  if (width == RAN_ON_HOST) return RAN_ON_HOST;
  CHECK(widths[0] == 7 && widths[3] == 7);
}
