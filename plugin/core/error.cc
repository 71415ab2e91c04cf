#include "plugin/core/error.h"

#include <unistd.h>

#include <atomic>
#include <cstdio>
#include <cstdlib>

#include "plugin/core/fatal_signal.h"
#include "plugin/core/log.h"

namespace doorbell {

namespace {
std::atomic<bool> aborts{false};
std::atomic<pid_t> interrupted_thread{0};
}  // namespace

void abort_on_fatal_errors() { aborts = true; }

void note_exit_from_signal_handler() { interrupted_thread = gettid(); }

void fatal(std::string_view message) {
  while (interrupted_thread != 0 && interrupted_thread != gettid()) pause();
  static std::atomic<pid_t> ending_thread{0};
  pid_t first = 0;
  if (ending_thread.compare_exchange_strong(first, gettid())) {
    std::fflush(aborts ? nullptr : stdout);
    print_message(message);
    if (aborts) std::abort();
    std::exit(EXIT_FAILURE);
  }
  // `exit` may run only once. Another thread gets a moment to finish it, though not for ever: one of its handlers may
  // be waiting for this thread.
  if (first != gettid()) sleep(1);
  std::fflush(nullptr);
  _exit(EXIT_FAILURE);
}

void fatal_without_exit_handlers(std::string_view message) {
  std::fflush(nullptr);
  print_message(message);
  _exit(EXIT_FAILURE);
}

}  // namespace doorbell
