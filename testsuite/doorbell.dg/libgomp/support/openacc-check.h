/* OpenACC's tests use no OpenMP construct, so that their images are as OpenACC programs have them. */
#pragma once

#include <openacc.h>

#include "check.h"

static inline void require_openacc_device(void) {
  int on_host = 1;
#pragma acc serial copyout(on_host)
  on_host = acc_on_device(acc_device_host);
  if (on_host) exit(RAN_ON_HOST);
}
