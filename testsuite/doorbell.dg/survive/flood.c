/* Far more output than any buffer between the device and the host holds: every line arrives, and each thread's in
   order. */
/* { dg-do run } */
/* Debian has no C library for Clang's AMD targets. */
/* { dg-require { !stock && !(clang && amdgcn) } } */
/* { dg-options "-DLINES=100" { sim } } */
/* Clang's output on NVIDIA goes through the driver, which bears only so much. */
/* { dg-options "-DLINES=5000" { gcc && nvptx } } */
#include <unistd.h>

#include "check.h"

#ifndef LINES
#define LINES 2000
#endif
enum { WRITERS = 64, KERNELS = 2 };

int main(void) {
  require_device();
  FILE* capture = tmpfile();
  CHECK(capture != NULL && dup2(fileno(capture), STDOUT_FILENO) >= 0);
  for (int kernel = 0; kernel < KERNELS; kernel++) {
#pragma omp target teams distribute parallel for num_teams(8)
    for (int writer = 0; writer < WRITERS; writer++)
      for (int line = 0; line < LINES; line++) printf("%d says %d\n", writer, kernel * LINES + line);
  }
  CHECK(fflush(stdout) == 0 && fseek(capture, 0, SEEK_SET) == 0);

  int said[WRITERS] = {0}, total = 0;
  for (char text[64]; fgets(text, sizeof text, capture); total++) {
    int writer = -1, line = -1;
    CHECK(sscanf(text, "%d says %d", &writer, &line) == 2 && writer >= 0 && writer < WRITERS);
    CHECK(line == said[writer]++ && line / LINES == total / (WRITERS * LINES));
  }
  CHECK(total == KERNELS * WRITERS * LINES);
}
