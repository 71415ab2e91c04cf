// The stand-in for NVIDIA's driver runs no kernel of the program's, so the result to check is that data comes back.
#include "failures.h"

#include "testsuite/unit/cuda/stand_in.h"

constexpr int length = 1 << 18;
static int words[length];

static void fail_call(long turn) { doorbell::stand_in::fail_call(turn); }
static int has_failed() { return !doorbell::stand_in::failed_call().empty(); }

static int offload() {
  int scalar = 1;
  words[length - 1] = 2;
#pragma omp target enter data map(to : words)
  words[length - 1] = 0;
#pragma omp target map(tofrom : scalar) nowait
  scalar = words[0] < 0 ? printf("%d\n", words[0]) : 1;
#pragma omp taskwait
#pragma omp target exit data map(from : words)
  return words[length - 1] == 2 && scalar == 1 && doorbell::stand_in::counts().launches > 0;
}

int main() { fail_each_call(": planted failure"); }
