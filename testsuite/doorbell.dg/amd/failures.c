/* Each call into ROCr that a program's first regions make fails in turn. The program names the call and ends, or gets
   the right answer; it never hangs, crashes or goes on with a wrong one. The back end's unit tests check for leaks. */
/* { dg-do run } */
/* { dg-require { gcc && amdgcn && full } } */
/* { dg-shared-library support/watched-rocr.c } */
/* { dg-set-target-env-var HSA_RUNTIME_LIB libwatched-rocr.so } */
/* { dg-timeout 300 } */
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"
#include "support/watched-rocr.h"

enum { WORDS = 1 << 16, RIGHT = 0, FAILED = 1, WRONG = 3, NO_CALL_LEFT = 4 };

static int words[WORDS];
static int offset = 5;
#pragma omp declare target(offset)

static void say_what_failed(void) {
  if (watched_failure() != NULL) fprintf(stderr, "\ninjected: %s\n", watched_failure());
}

static int offload(long turn) {
  CHECK(omp_get_num_devices() == 1); /* The unit tests cover finding the devices. */
  watched_fail_at(turn);
  atexit(say_what_failed);
  int on_host = 1;
  words[WORDS - 1] = 2;
#pragma omp target map(tofrom : words, on_host)
  words[WORDS - 1] += offset, on_host = omp_is_initial_device();
  if (on_host || words[WORDS - 1] != 7) return WRONG;
  return watched_failure() == NULL ? NO_CALL_LEFT : RIGHT;
}

int main(void) {
  int failures = 0;
  for (long turn = 1;; turn++) {
    FILE* errors = tmpfile();
    fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
      dup2(fileno(errors), STDERR_FILENO);
      exit(offload(turn));
    }
    int status = 0;
    CHECK(waitpid(child, &status, 0) == child);
    char text[2048] = "", call[64] = "";
    CHECK(fseek(errors, 0, SEEK_SET) == 0);
    fread(text, 1, sizeof text - 1, errors);
    fclose(errors);
    printf("turn %ld, status %#x: %s", turn, status, text);

    CHECK(WIFEXITED(status));
    if (WEXITSTATUS(status) == NO_CALL_LEFT) break;
    if (WEXITSTATUS(status) == RIGHT) continue;
    char* injected = strstr(text, "\ninjected: ");
    CHECK(WEXITSTATUS(status) == FAILED && injected != NULL && sscanf(injected, " injected: %63s", call) == 1);
    *injected = '\0';
    CHECK(strstr(text, call) != NULL);
    failures++;
  }
  CHECK(failures >= 20);
}
