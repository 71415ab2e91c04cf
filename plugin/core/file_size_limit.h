#pragma once

#include <sys/resource.h>

#include <cstdint>

namespace doorbell {

/// Whether `ulimit -f` allows a file of this size. A write beyond it does not just fail: SIGXFSZ ends the program.
inline bool may_write_file_of(std::uint64_t bytes) {
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  return bytes <= limit.rlim_cur;
}

}  // namespace doorbell
