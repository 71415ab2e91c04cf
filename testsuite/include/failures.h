/* Makes each call into the driver fail in turn, up to the process's exit, in a process of its own. The program gives
   the driver's reason and ends, or gets the right answer; it never hangs, crashes or goes on with a wrong one. The back
   ends' unit tests check that the call is named, and that nothing leaks. */
#pragma once

#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

/* What the including file defines: the `turn`th call from now is to fail; whether it has; and some offloading, which
   says whether its results are right. */
static void fail_call(long turn);
static int has_failed(void);
static int offload(void);

enum { RIGHT = 0, FAILED = 1, WRONG = 3, NO_CALL_LEFT = 4 };

static int was_right;

/* Runs after the runtime's exit handlers. */
__attribute__((destructor)) static void notice_the_end(void) {
  if (was_right && !has_failed()) _exit(NO_CALL_LEFT);
}

static int take_turn(long turn) {
  CHECK(omp_get_num_devices() == 1); /* The unit tests cover finding the devices. */
  fail_call(turn);
  was_right = offload();
  return was_right ? RIGHT : WRONG;
}

static int is_an_error(int status) {
#ifdef __clang__
  if (WIFSIGNALED(status)) return WTERMSIG(status) == SIGABRT; /* As under LLVM's runtime. */
#endif
  return WIFEXITED(status) && WEXITSTATUS(status) == FAILED;
}

static void fail_each_call(const char* reason) {
  int failures = 0;
  for (long turn = 1;; turn++) {
    FILE* errors = tmpfile();
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
      dup2(fileno(errors), STDERR_FILENO);
      exit(take_turn(turn));
    }
    int status = 0;
    char text[8192] = "";
    CHECK(waitpid(child, &status, 0) == child && fseek(errors, 0, SEEK_SET) == 0);
    fread(text, 1, sizeof text - 1, errors);
    fclose(errors);
    printf("turn %ld, status %#x: %s\n", turn, status, text);
    if (WIFEXITED(status) && WEXITSTATUS(status) == NO_CALL_LEFT) break;
    if (status == RIGHT) continue;
    CHECK(is_an_error(status) && strstr(text, reason) && !strstr(text, "terminate called"));
    failures++;
  }
  CHECK(failures >= 20);
}
