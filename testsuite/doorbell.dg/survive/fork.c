/* A child forked before the first use can offload. One forked afterwards is told why it cannot, and however it ends, it
   leaves the parent's device alone. */
/* { dg-do run } */
/* { dg-require { !stock } } */
/* { dg-output "doorbell: .*fork" } */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

/* Each compiler's programs end as they do under its own runtime. */
#ifdef __clang__
enum { FAILED = -SIGABRT };
#else
enum { FAILED = 1 };
#endif

static int value = 1;

static void increment(void) {
#pragma omp target map(tofrom : value)
  value++;
}

static void offload_first(void) {
  require_device();
  increment();
  CHECK(value == 2);
}

static void nothing(void) {}

static int status_of_child(void (*work)(void)) {
  const pid_t child = fork();
  if (child == 0) work(), exit(0);
  int status;
  CHECK(waitpid(child, &status, 0) == child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

int main(void) {
  CHECK(status_of_child(offload_first) == 0);
  require_device();
#pragma omp target data map(tofrom : value)
  {
    increment();
    CHECK(status_of_child(increment) == FAILED);
    CHECK(status_of_child(nothing) == 0);
    increment();
  }
  CHECK(value == 3);
}
