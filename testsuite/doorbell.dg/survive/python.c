/* Python, which knows nothing of OpenMP, loads an offloading library, calls it from several threads, unloads it and
   loads it again. The host's OpenMP runtime comes and goes with the library. */
/* { dg-do run } */
/* Clang can link a library's image for the host device against that library, which then never unloads. */
/* { dg-require { !stock && !host } } */
/* { dg-loadable-library support/tally.c } */
/* Without the shim, GCC registers the library's image after its constructor has run a region. */
/* { dg-set-target-env-var OMP_TARGET_OFFLOAD DEFAULT } */
/* { dg-output "(fresh\n){3}still loaded at exit\n$" } */
#include <sys/auxv.h>
#include <unistd.h>

#include "check.h"

static const char script[] =
    "import ctypes, _ctypes, concurrent.futures\n"
    "for _ in range(3):\n"
    "    library = ctypes.CDLL('./libtally.so')\n"
    "    first = library.next_tally()\n"
    "    with concurrent.futures.ThreadPoolExecutor(4) as pool:\n"
    "        seen = sorted(pool.map(lambda _: library.next_tally(), range(20)))\n"
    "    print('fresh' if first in (11, 12) and seen == list(range(first + 1, first + 21)) else (first, seen))\n"
    "    _ctypes.dlclose(library._handle)\n"
    "assert ctypes.CDLL('./libtally.so').next_tally() in (11, 12)\n"
    "print('still loaded at exit')\n";

/* A program that was started through another root's loader has its arguments in the command line. */
static void exec_through_same_loader(void) {
  static char line[16384];
  FILE* file = fopen("/proc/self/cmdline", "r");
  CHECK(file && fread(line, 1, sizeof line - 1, file) > 0);
  const char* const option = line + strlen(line) + 1;
  execl(line, line, option, option + strlen(option) + 1, "/usr/bin/python3", "-I", "-c", script, NULL);
}

int main(void) {
  if (getauxval(AT_BASE) == 0) exec_through_same_loader();
  execl("/usr/bin/python3", "/usr/bin/python3", "-I", "-c", script, NULL);
  perror("/usr/bin/python3");
  return 1;
}
