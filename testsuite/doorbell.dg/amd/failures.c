/* Each call into ROCr that a program's first regions make fails in turn. */
/* { dg-do run } */
/* { dg-require { amdgcn && full } } */
/* { dg-shared-library support/watched-rocr.c } */
/* { dg-set-target-env-var HSA_RUNTIME_LIB libwatched-rocr.so } */
/* { dg-timeout 300 } */
#include "failures.h"

#include "support/watched-rocr.h"

enum { WORDS = 1 << 16 };

static int words[WORDS];
static int offset = 5;
#pragma omp declare target(offset)

static void fail_call(long turn) { watched_fail_at(turn); }
static int has_failed(void) { return watched_failure() != NULL; }

static int offload(void) {
  int on_host = 1;
  words[WORDS - 1] = 2;
#pragma omp target map(tofrom : words, on_host)
  words[WORDS - 1] += offset, on_host = omp_is_initial_device();
  return !on_host && words[WORDS - 1] == 7;
}

int main(void) { fail_each_call(": HSA_STATUS_ERROR: "); }
