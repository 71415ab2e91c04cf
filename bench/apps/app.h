/* What the applications share. Each takes an optional size and step count, checks its answer, and prints its name and
   the microseconds from its first transfer to its last. The device has started before then. */
#pragma once

#include "../bench.h"

static inline int argument(int argc, char** argv, int position, int usual) {
  if (position >= argc) return usual;
  char* end;
  const long value = strtol(argv[position], &end, 10);
  require(*end == '\0' && value > 0 && value < 1L << 30, "the arguments are a positive size and step count");
  return (int)value;
}

static inline void* allocate(size_t count, size_t size) {
  void* memory = calloc(count, size);
  require(!!memory, "there is enough memory");
  return memory;
}

static inline void report(const char* name, double seconds) { printf("%-22s %12.0f\n", name, seconds * 1e6); }
