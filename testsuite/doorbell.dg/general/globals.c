/* `declare target` variables have a copy on the device, initialised there and kept between regions. */
/* { dg-do run } */
#include "check.h"

#pragma omp declare target
int counter = 10;
double table[3] = {1, 2, 3};
static int next(void) { return counter++; }
#pragma omp end declare target

int linked[4];
#pragma omp declare target link(linked)

int main(void) {
  require_device();
  int seen = 0;
  counter = -1;
  for (int expected = 10; expected < 13; expected++) {
#pragma omp target map(from : seen)
    seen = next();
    CHECK(seen == expected && counter == -1);
  }
#pragma omp target update from(counter)
  CHECK(counter == 13);

  table[0] = table[1] = 100;
#pragma omp target update to(table[1 : 1])
#pragma omp target map(from : seen)
  seen = (int)(table[0] + table[1] + table[2]);
  CHECK(seen == 104);

  linked[2] = 5;
#pragma omp target map(tofrom : linked)
  linked[3] = 2 * linked[2];
  CHECK(linked[3] == 10);
}
