/* What -g and LLVM's own switches tell: a mapping mistake names the variable and the line, and ends with `abort`. */
/* { dg-do run } */
/* { dg-require { clang && !stock } } */
/* { dg-options "-g" } */
/* { dg-case absent } */
/* { dg-exit-status 134 } */
/* { dg-output {doorbell: (?=.*forgotten)(?=.*messages\.c:29:)} } */
/* { dg-case overlap } */
/* { dg-exit-status 134 } */
/* { dg-output {doorbell: (?=.*values\[2:6\])(?=.*messages\.c:33:)} } */
/* { dg-case no-such-device } */
/* { dg-exit-status 134 } */
/* { dg-output "doorbell: .*no device 99" } */
/* { dg-case info } */
/* { dg-set-target-env-var LIBOMPTARGET_INFO -1 } */
/* { dg-output {messages\.c:40:\d+ maps values at .*:40:\d+ copies 32 bytes to the device.*:42:\d+ launches } } */
/* { dg-output {.*mappings on device 0: \d+\n.* \(32 bytes\) at 0x\w+, references: 1\n.* unmaps } } */
/* { dg-case strides } */
#include "check.h"

void ompx_dump_mapping_tables(void);
static void update_with_strides_and_lower_bounds(void);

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
  if (is_case(argc, argv, "info")) {
#pragma omp target data map(to : values)
    {
#pragma omp target
      values[0] = 1;
      ompx_dump_mapping_tables();
    }
  }
  if (is_case(argc, argv, "strides")) update_with_strides_and_lower_bounds();
}

static void update_with_strides_and_lower_bounds(void) {
  int grid[8][6] = {{0}};
#pragma omp target data map(alloc : grid)
  {
#pragma omp target
    for (int i = 0; i < 48; i++) grid[i / 6][i % 6] = 1;
#pragma omp target update from(grid[1 : 3 : 3][1 : 3 : 2])
  }
  for (int i = 0; i < 48; i++) CHECK(grid[i / 6][i % 6] == (i / 6 % 3 == 1 && i % 2 == 1));
}
