/* No doorbell is lost, and no stale data is read, whenever a region meets the resident dispatcher: at work, leaving or
   gone, and between launched kernels and copies of every size and alignment. */
/* { dg-do run } */
/* { dg-require { nvptx && !stock } } */
/* { dg-case resident } */
/* { dg-case launched } */
/* { dg-doorbell "--disable=resident" } */
/* { dg-case copy-engine } */
/* { dg-doorbell "--disable=fused-copies" } */
#include "check.h"

enum { BYTES = 3 << 20 };
static unsigned char data[BYTES];

static void pause_for(double seconds) {
  for (const double start = omp_get_wtime(); omp_get_wtime() - start < seconds;) {
  }
}

static void around_the_idle_limit(void) {
  for (long round = 0; round < 4000; round++) {
    long value = round;
    pause_for(40e-6 + (double)(round % 200) * 1e-7);
#pragma omp target map(tofrom : value)
    value = 2 * value + 1;
    CHECK(value == 2 * round + 1);
  }
}

static void between_other_work(void) {
#pragma omp target data map(to : data)
  for (int round = 0; round < 600; round++) {
    const int offset = round % 19;
    const int bytes = 1 + (round * 7919) % (2 << round % 21);
    const unsigned char mark = (unsigned char)round;
    int seen = -1;
    memset(data + offset, mark, bytes);
#pragma omp target update to(data[offset : bytes])
#pragma omp target map(from : seen)
    seen = data[offset] == data[offset + bytes - 1] ? data[offset] : -2;
    CHECK(seen == mark);
#pragma omp target teams distribute parallel for
    for (int i = 0; i < bytes; i++) data[offset + i] ^= 0x55;
#pragma omp target map(from : seen)
    seen = data[offset + bytes - 1];
    CHECK(seen == (mark ^ 0x55));
    data[offset + bytes] = 7;
#pragma omp target update from(data[offset : bytes])
    for (int i = 0; i < bytes; i++) CHECK(data[offset + i] == (mark ^ 0x55));
    CHECK(data[offset + bytes] == 7);
  }
}

static void more_than_the_ring_holds(void) {
  long count = 0;
#pragma omp target data map(tofrom : count)
  {
    for (int link = 0; link < 5000; link++) {
      if (link % 300 == 0) {
#pragma omp target teams num_teams(2) nowait depend(inout : count) map(tofrom : count)
        if (omp_get_team_num() == 0) count++;
      } else {
#pragma omp target nowait depend(inout : count) map(tofrom : count)
        count++;
      }
    }
#pragma omp taskwait
  }
  CHECK(count == 5000);
}

int main(void) {
  require_device();
  around_the_idle_limit();
  between_other_work();
  more_than_the_ring_holds();
}
