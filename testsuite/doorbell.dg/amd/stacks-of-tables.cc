// Constructors, destructors and `indirect` functions are called through tables, and get the stack that they need too.
// { dg-do run }
// { dg-require { gcc >= 15 && amdgcn && !stock } }
// { dg-doorbell "--log=info" }
// { dg-output {^(?=.*_init_array needs [^\n]*20\d{4} bytes)(?=.*_fini_array needs [^\n]*30\d{4} bytes)} }
// { dg-output {(?=.*kernel main\S* needs [^\n]*40\d{4} bytes)} }
#include "check.h"

#pragma omp begin declare target
template <int bytes>
[[gnu::noinline]] int with_frame(int seed) {
  volatile char frame[bytes];
  for (int i = 0; i < bytes; i += 1000) frame[i] = static_cast<char>(seed);
  return frame[0] + frame[bytes - 1000];
}

int first, second;
[[gnu::constructor(200)]] void construct_first() { first = 1; }
[[gnu::constructor(300)]] void construct_second() { second = with_frame<200000>(first); }
[[gnu::destructor]] void destruct() { second = with_frame<300000>(second); }
#pragma omp end declare target

#pragma omp begin declare target indirect
int twice(int seed) { return with_frame<400000>(seed); }
#pragma omp end declare target

int main() {
  require_device();
  int (*volatile function)(int) = twice;
  int result = 0;
#pragma omp target map(from : result) map(to : function)
  result = function(second);
  CHECK(result == 4);
}
