/* Usage: PROGRAM [PATTERN...].  Prints "point median_us" for each point that matches, and exits 1 if any was wrong.
   OVERHEAD_SMALL=1 leaves out the large sizes, and runs each point once.
   WIDE_PROCESSES=N makes N processes start each point together. They meet in the empty file WIDE_MEETING. */
#include "harness.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

static char** patterns;
static int small_inputs, processes = 1, wrong_checks;

long scaled(long usual, long small) { return small_inputs ? small : usual; }

void check(int ok) {
  if (!ok) __atomic_fetch_add(&wrong_checks, 1, __ATOMIC_RELAXED);
}

void check_near(double value, double expected) { check(fabs(value - expected) <= 1e-9 * (1 + fabs(expected))); }

long sample(int which, long n) { return (n - 1) * which / (SAMPLES - 1); }

static int wanted(const char* name) {
  int matches = !*patterns;
  for (char** pattern = patterns; *pattern; pattern++) matches |= fnmatch(*pattern, name, 0) == 0;
  return matches;
}

/* Each process adds a byte to the file, and waits for the others'. */
static void meet_the_others(void) {
  static long arrivals;
  const char* path = getenv("WIDE_MEETING");
  const int file = path ? open(path, O_WRONLY | O_APPEND) : -1;
  require(file >= 0 && write(file, ".", 1) == 1, "WIDE_MEETING names a file");
  arrivals += processes;
  const double start = seconds_now();
  for (struct stat status; fstat(file, &status) == 0 && status.st_size < arrivals; usleep(100))
    require(seconds_now() - start < 60, "the other processes are running");
  close(file);
}

static void time_test(struct test test, int is_huge) {
  if (!wanted(test.name)) return;
  const struct effort once = {0, 1, 0, 0}, usual = {1, 5, 0.002, 0.03}, huge = {0, 5, 0, 0.03};
  /* Processes take turns on a GPU for milliseconds at a time, so a shorter batch could miss the others' turns. */
  const struct effort shared = {1, 3, 0.015, 0.06};
  if (processes > 1) meet_the_others();
  const struct effort effort = small_inputs ? once : is_huge ? huge : processes > 1 ? shared : usual;
  const int wrong_before = wrong_checks;
  const double time = median_microseconds(&test, effort);
  if (wrong_checks == wrong_before)
    printf("%-32s %14.4f\n", test.name, time);
  else
    fprintf(stderr, "wrong result: %s\n", test.name);
  fflush(stdout);
}

void point(const char* name, action* before, action* run, action* after, long n, long operations) {
  char label[64];
  snprintf(label, sizeof label, n ? "%s_%ld" : "%s", name, n);
  const struct test test = {label, before, run, after, n, operations, 0};
  time_test(test, 0);
}

void point_after_work(const char* name, action* before, action* run, action* after, long n, long microseconds) {
  char label[64];
  snprintf(label, sizeof label, "%s_after_%ld", name, microseconds);
  const struct test test = {label, before, run, after, n, 1, 1e-6 * (double)microseconds};
  time_test(test, 0);
}

void ladder(const char* name, action* before, action* run, action* after, long least_bytes, long most_bytes) {
  static const struct {
    long count, unit;
    const char* unit_name;
  } sizes[] = {{8, 1, "B"},       {128, 1, "B"},   {2, KiB, "KiB"},  {20, KiB, "KiB"},  {200, KiB, "KiB"},
               {700, KiB, "KiB"}, {3, MiB, "MiB"}, {32, MiB, "MiB"}, {256, MiB, "MiB"}, {4, 1024L * MiB, "GiB"}};
  for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
    const long bytes = sizes[i].count * sizes[i].unit;
    if (bytes < least_bytes || bytes > most_bytes || (small_inputs && bytes > 20L * KiB)) continue;
    char label[64];
    snprintf(label, sizeof label, "%s_%ld%s", name, sizes[i].count, sizes[i].unit_name);
    const struct test test = {label, before, run, after, bytes / (long)sizeof(double), 1, 0};
    time_test(test, sizes[i].unit > MiB);
  }
}

void small_and_large(const char* name, action* before, action* run, action* after, long small, long large) {
  point(name, before, run, after, small, 1);
  if (!small_inputs) point(name, before, run, after, large, 1);
}

int main(int argc, char** argv) {
  (void)argc;
  patterns = argv + 1;
  small_inputs = getenv("OVERHEAD_SMALL") != NULL;
  const char* count = getenv("WIDE_PROCESSES");
  if (count) processes = (int)strtol(count, NULL, 10);
  require_device();
  points();
  return wrong_checks != 0;
}
