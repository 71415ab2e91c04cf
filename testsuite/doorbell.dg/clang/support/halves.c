/* Drives the two builds of half.c. */
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition) ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(1)))

#define DECLARE(compiler)                                                              \
  int compiler##_devices(void), compiler##_has(long*);                                 \
  void compiler##_enter(long*), compiler##_exit(long*), compiler##_append(long*, int), \
      compiler##_append_on_host(long*, int), compiler##_wait(void), compiler##_in_team(void (*body)(void))
DECLARE(gcc);
DECLARE(clang);

/* Each half's own waits and tasks see its own `nowait` regions, whichever runtime serves them. */
static void chains(void) {
  for (int round = 0; round < 3; round++) {
    long x = 0;
    gcc_append(&x, 1), gcc_append(&x, 2), gcc_append_on_host(&x, 3), gcc_append(&x, 4), gcc_wait();
    clang_append(&x, 5), clang_append(&x, 6), clang_append_on_host(&x, 7), clang_append(&x, 8), clang_wait();
    CHECK(x == 12345678);
  }
}

/* With libomp in front there is one runtime for tasks, so the halves' tasks are siblings. */
static void interleaved(void) {
  for (int round = 0; round < 3; round++) {
    long x = 0;
    clang_append(&x, 1), gcc_append(&x, 2), clang_append(&x, 3), gcc_append_on_host(&x, 4), clang_append(&x, 5);
    gcc_wait();
    CHECK(x == 12345);
  }
}

int main(int argc, char** argv) {
  CHECK(gcc_devices() == 2 && clang_devices() == 2);
  long x = 1;
  gcc_enter(&x);
  CHECK(clang_has(&x));
  clang_append(&x, 2), clang_wait();
  gcc_append(&x, 3), gcc_wait();
  CHECK(x == 1);
  clang_exit(&x);
  CHECK(x == 123 && !gcc_has(&x));

  chains();
  gcc_in_team(chains);
  clang_in_team(chains);
  if (argc > 1) interleaved(), gcc_in_team(interleaved);
  puts("one table");
}
