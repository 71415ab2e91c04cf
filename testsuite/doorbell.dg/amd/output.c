/* GCC's output ring: writes of every awkward length, and floods that lap the ring, arrive whole and in order. */
/* { dg-do run } */
/* The stock plugin stalls after a write of 255 bytes, for which newlib reserves a slot that it never fills. */
/* { dg-require { gcc && amdgcn && !stock } } */
#include <unistd.h>

#include "check.h"

enum { LINES = 1500, KERNELS = 2 };
static const int lengths[] = {1, 127, 128, 129, 254, 255, 256, 257, 511, 512, 255};
enum { WRITES = sizeof lengths / sizeof *lengths };

int main(void) {
  require_device();
  FILE* capture = tmpfile();
  CHECK(capture != NULL && dup2(fileno(capture), STDOUT_FILENO) >= 0);

  for (int kernel = 0; kernel < KERNELS; kernel++) {
#pragma omp target map(to : lengths)
    {
      char text[512];
      for (int i = 0; i < WRITES; i++) {
        memset(text, 'a' + i, lengths[i]);
        write(1, text, lengths[i]);
      }
      for (int line = 0; line < LINES; line++) {
        const char letters[] = {'A' + line % 26, 'A' + line / 26 % 26, '\n'};
        write(1, letters, sizeof letters);
      }
    }
  }

  CHECK(fseek(capture, 0, SEEK_SET) == 0);
  for (int kernel = 0; kernel < KERNELS; kernel++) {
    for (int i = 0; i < WRITES; i++)
      for (int k = 0; k < lengths[i]; k++) CHECK(getc(capture) == 'a' + i);
    for (int line = 0; line < LINES; line++) {
      CHECK(getc(capture) == 'A' + line % 26);
      CHECK(getc(capture) == 'A' + line / 26 % 26);
      CHECK(getc(capture) == '\n');
    }
  }
  CHECK(getc(capture) == EOF);
}
