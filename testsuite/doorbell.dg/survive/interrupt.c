/* Ctrl-C ends a program that is waiting for a kernel: by default, and through a handler that calls `exit`. Waiting for
   the kernel would take many seconds more, and then "finished" would show. */
/* { dg-do run } */
/* { dg-require { !stock } } */
/* { dg-output-not "finished" } */
/* { dg-exit-status 130 } */
/* { dg-case default } */
/* { dg-case handler } */
/* { dg-output "^handled on the program's thread\nexit handler\n$" } */
/* { dg-case taskwait } */
/* { dg-output "^handled on the program's thread\nexit handler\n$" } */
#include <pthread.h>
#include <signal.h>
#include <unistd.h>

#include "check.h"

enum { KERNEL_SECONDS = 12 };

static _Thread_local volatile sig_atomic_t is_programs_thread;

static void on_interrupt(int number) {
  puts(is_programs_thread ? "handled on the program's thread" : "handled on a thread of the runtime's");
  exit(128 + number);
}

static void say_goodbye(void) { puts("exit handler"); }

static void* interrupt(void* unused) {
  usleep(200000);
  kill(getpid(), SIGINT);
  sleep(KERNEL_SECONDS / 2);
  puts("finished waiting");
  fflush(stdout);
  return NULL;
}

#pragma omp declare target
static void spin(int seconds) {
  for (const double end = omp_get_wtime() + seconds; omp_get_wtime() < end;) {
  }
}
#pragma omp end declare target

static void await_kernel(int seconds) {
#pragma omp target
  spin(seconds);
}

static void await_task(int seconds) {
#pragma omp target nowait
  spin(seconds);
#pragma omp taskwait
}

int main(int argc, char** argv) {
  is_programs_thread = 1;
  atexit(say_goodbye);
  require_device();
  void (*const run_kernel)(int) = is_case(argc, argv, "taskwait") ? await_task : await_kernel;
  run_kernel(0);

  signal(SIGINT, is_case(argc, argv, "default") ? SIG_DFL : on_interrupt);
  pthread_t interrupter;
  CHECK(pthread_create(&interrupter, NULL, interrupt, NULL) == 0);
  run_kernel(KERNEL_SECONDS);
  puts("finished");
}
