/* A long run of mixed regions leaves memory, descriptors and threads where its first part did. SOAK_REGIONS sets its
   length. Ctrl-C ends a program that is waiting for a kernel. */
/* { dg-do run } */
/* { dg-require { !stock } } */
/* { dg-case soak { !sim } } */
/* { dg-case interrupt } */
/* { dg-output "^handled on the program's thread\n" } */
/* { dg-exit-status 130 } */
#include <dirent.h>
#include <malloc.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#include "check.h"

enum { THREADS = 4, CHAIN = 9, ROUND = THREADS * (CHAIN + 1), RUNTIME_QUEUES = 9 };

static long count_entries(const char* folder) {
  long count = 0;
  DIR* entries = opendir(folder);
  while (readdir(entries)) count++;
  closedir(entries);
  return count;
}

static void run_regions(long regions) {
#pragma omp parallel num_threads(THREADS)
  for (long round = 0; round < regions / ROUND; round++) {
    long value[8] = {round};
#pragma omp target data map(tofrom : value[0 : 1 + round % 8])
    {
      for (int link = 0; link < CHAIN; link++) {
#pragma omp target nowait depend(inout : value[0]) map(alloc : value[0 : 1])
        value[0]++;
      }
#pragma omp target depend(inout : value[0]) map(alloc : value[0 : 1])
      value[0]++;
    }
    CHECK(value[0] == round + CHAIN + 1);
  }
}

static void soak(void) {
  const char* const length = getenv("SOAK_REGIONS");
  const long regions = length ? atol(length) : 40000;
  run_regions(regions / 4);
  const long heap = (long)mallinfo2().uordblks, files = count_entries("/proc/self/fd");
  const long threads = count_entries("/proc/self/task");
  run_regions(regions - regions / 4);
  const long more_heap = (long)mallinfo2().uordblks - heap, more_files = count_entries("/proc/self/fd") - files;
  const long more_threads = count_entries("/proc/self/task") - threads;
  printf("%ld regions: %+ld bytes, %+ld descriptors, %+ld threads\n", regions, more_heap, more_files, more_threads);
  /* A queue that the first part never needed may yet be made. The smallest leak would be 32 bytes a region. */
  CHECK(more_heap < 512L * 1024 && more_files <= RUNTIME_QUEUES && more_threads <= RUNTIME_QUEUES);
}

static _Thread_local volatile sig_atomic_t is_programs_thread;

static void on_interrupt(int number) {
  static const char line[] = "handled on the program's thread\n";
  _exit(is_programs_thread && write(STDOUT_FILENO, line, sizeof line - 1) > 0 ? 128 + number : 1);
}

static void interrupt_a_kernel(void) {
  is_programs_thread = 1;
  signal(SIGINT, on_interrupt);
  timer_t timer;
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGINT};
  CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
  CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 200000000}, NULL) == 0);
  unsigned long count = 1;
#pragma omp target map(tofrom : count)
  for (unsigned long seen = 1; seen != 0;) {
#pragma omp atomic capture
    seen = ++count;
  }
}

int main(int argc, char** argv) {
  require_device();
  is_case(argc, argv, "interrupt") ? interrupt_a_kernel() : soak();
}
