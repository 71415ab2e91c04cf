/* Preloaded, this makes /dev/kfd a node that the user may not open, whoever runs the test. */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

int open(const char* path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  const int mode = flags & O_CREAT ? va_arg(more, int) : 0;
  va_end(more);
  if (strcmp(path, "/dev/kfd") != 0) return (int)syscall(SYS_openat, AT_FDCWD, path, flags, mode);
  errno = EACCES;
  return -1;
}
