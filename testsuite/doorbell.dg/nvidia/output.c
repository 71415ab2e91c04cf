/* Doorbell's `vprintf` under GCC's code gives what the host's gives, and a kernel that fills its ring always gets on.
 */
/* { dg-do run } */
/* { dg-require { gcc && nvptx && !stock } } */
/* { dg-case formats } */
/* { dg-case lanes } */
/* { dg-case tasks } */
/* { dg-case freeing } */
/* { dg-case blocking } */
/* { dg-set-target-env-var CUDA_LAUNCH_BLOCKING 1 } */
#include <unistd.h>

#include "check.h"

enum { LONG_TEXT = 1 << 19, WRITERS = 4096, LINES = 8 };
static FILE* capture;

#pragma omp declare target
static void print_formats(int one, const char* unended, const char* none, const char* text) {
  printf("%d %ld %c %5.1f%% %hhd %hu %zx %llo|", -one, (long)one << 40, 'a' + one, 2.25 * one, 256 + one, -one,
         (size_t)255 * one, 8ULL * one);
  printf("%-*.*s|%.3s|%s|%+08.2e %g %a %p\n", 4 * one, 2 * one, unended, unended, none, 1.5 * one, 1e-9 * one,
         0.5 * one, (void*)(size_t)(4096 * one));
  printf("%s%c", text, one - 1);
  puts(text + LONG_TEXT - 5);
  printf("%c", '0' + one);
}
#pragma omp end declare target

static void formats(int one, const char* none) {
  static char text[LONG_TEXT], seen[2][LONG_TEXT + 256];
  const char unended[3] = {'x', 'y', 'z'};
  for (int i = 0; i < LONG_TEXT - 1; i++) text[i] = (char)('A' + i % 23);
  long ends[2];
  for (int on_device = 0; on_device < 2; on_device++) {
#pragma omp target if (on_device) map(to : unended, text) is_device_ptr(none)
    print_formats(one, unended, none, text);
    ends[on_device] = ftell(stdout);
  }
  CHECK(fflush(stdout) == 0 && ends[0] > LONG_TEXT && ends[1] == 2 * ends[0]);
  CHECK(fseek(capture, 0, SEEK_SET) == 0);
  for (int i = 0; i < 2; i++) CHECK(fread(seen[i], ends[0], 1, capture) == 1);
  CHECK(memcmp(seen[0], seen[1], ends[0]) == 0);
}

/* Odd and even lanes print from different places. */
#define SAY(writer)                           \
  for (int line = 0; line < LINES; line++)    \
    if ((writer) % 2 == 0)                    \
      printf("%d says %d\n", (writer), line); \
    else                                      \
      printf("%d %s %d\n", (writer), "says", line)

static void in_lanes(void) {
#pragma omp target teams distribute parallel for simd
  for (int writer = 0; writer < WRITERS; writer++) SAY(writer);
}

/* On GCC's device runtime. */
static void in_tasks(void) {
#pragma omp target parallel
#pragma omp single
#pragma omp taskloop simd
  for (int writer = 0; writer < WRITERS; writer++) SAY(writer);
}

/* The driver frees memory only once every kernel has ended. */
static void while_freeing(void) {
  void* const memory = omp_target_alloc(3UL << 30, omp_get_default_device());
#pragma omp parallel num_threads(1)
  {
#pragma omp target teams distribute parallel for nowait
    for (int writer = 0; writer < WRITERS; writer++) SAY(writer);
    omp_target_free(memory, omp_get_default_device());
  }
}

int main(int argc, char** argv) {
  require_device();
  capture = tmpfile();
  CHECK(capture != NULL && dup2(fileno(capture), STDOUT_FILENO) >= 0);
  if (is_case(argc, argv, "formats")) return formats(argc - 1, argv[argc]), 0;

  if (is_case(argc, argv, "tasks"))
    in_tasks();
  else if (is_case(argc, argv, "freeing"))
    while_freeing();
  else
    in_lanes();
  static int said[WRITERS];
  int total = 0;
  CHECK(fseek(capture, 0, SEEK_SET) == 0);
  for (int writer, line; fscanf(capture, "%d says %d", &writer, &line) == 2; total++)
    CHECK(writer >= 0 && writer < WRITERS && line == said[writer]++);
  CHECK(total == WRITERS * LINES);
}
