/* With -g, a mapping mistake names the variable and the line. */
/* { dg-do run } */
/* { dg-require { clang && !stock } } */
/* { dg-options "-g" } */
/* { dg-shouldfail "a mapping mistake" } */
/* { dg-case absent } */
/* { dg-output {doorbell: (?=.*forgotten)(?=.*messages\.c:19:)} } */
/* { dg-case overlap } */
/* { dg-output {doorbell: (?=.*values\[2:6\])(?=.*messages\.c:23:)} } */
/* { dg-case no-such-device } */
/* { dg-output "doorbell: .*no device 99" } */
#include "check.h"

int main(int argc, char** argv) {
  require_device();
  int values[8] = {0};
  int forgotten = 0;
  if (is_case(argc, argv, "absent")) {
#pragma omp target update to(present : forgotten)
  }
  if (is_case(argc, argv, "overlap")) {
#pragma omp target enter data map(to : values[0 : 4])
#pragma omp target enter data map(to : values[2 : 6])
  }
  if (is_case(argc, argv, "no-such-device")) {
#pragma omp target device(99)
    forgotten = 1;
  }
}
