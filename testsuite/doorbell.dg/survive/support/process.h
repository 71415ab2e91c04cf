/* What this process holds of the machine. */
#pragma once

#include <dirent.h>
#include <malloc.h>

#include "check.h"

struct holdings {
  long heap_bytes, resident_bytes, descriptors, threads;
};

static inline long count_entries(const char* folder) {
  long count = 0;
  DIR* entries = opendir(folder);
  for (const struct dirent* entry; (entry = readdir(entries));) count += entry->d_name[0] != '.';
  closedir(entries);
  return count;
}

static inline struct holdings holdings(void) {
  long pages = 0;
  FILE* sizes = fopen("/proc/self/statm", "r");
  CHECK(sizes && fscanf(sizes, "%*d %ld", &pages) == 1);
  fclose(sizes);
  const struct mallinfo2 heap = mallinfo2();
  return (struct holdings){(long)(heap.uordblks + heap.hblkhd), pages * 4096, count_entries("/proc/self/fd"),
                           count_entries("/proc/self/task")};
}
