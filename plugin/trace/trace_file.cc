#include "plugin/trace/trace_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <tuple>
#include <utility>

#include "plugin/core/error.h"
#include "plugin/core/file_size_limit.h"
#include "plugin/core/log.h"
#include "plugin/core/memory.h"

namespace doorbell::trace {
namespace {

constexpr std::size_t window_bytes = 256_KiB;

std::string with_number(const std::string& path, std::uint64_t number) {
  const std::size_t dot = path.rfind('.');
  const bool has_extension = dot != std::string::npos && dot > path.rfind('/') + 1;
  return std::string(path).insert(has_extension ? dot : path.size(), fmt::format(".{}", number));
}

int open_for_writing(const std::string& path) {
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (file < 0) fail("cannot write the trace to {}: {}", path, std::strerror(errno));
  return file;
}

bool holds_other_text(int file, std::string_view mark) {
  std::string start(window_bytes, '\0');
  start.resize(std::max<ssize_t>(pread(file, start.data(), start.size(), 0), 0));
  return !start.empty() && start.find(mark) == std::string::npos;
}

}  // namespace

std::string path_for_rank(const std::string& path) {
  for (const char* const name : {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "PALS_RANKID", "FLUX_TASK_RANK"})
    if (const auto rank = environment_count(name)) return with_number(path, *rank);
  // Slurm also calls a lone batch script task 0.
  if (environment_count("SLURM_STEP_NUM_TASKS").value_or(0) > 1)
    return with_number(path, environment_count("SLURM_PROCID").value_or(0));
  return path;
}

TraceFile::TraceFile(const std::string& path, std::string_view mark, std::string ending)
    : path_(path), ending_(std::move(ending)), file_(open_for_writing(path)) {
  // A child inherits the variable. Emptying its parent's file would end the parent with a bus error.
  if (flock(file_, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
    close(file_);
    path_ = with_number(path, getpid());
    file_ = open_for_writing(path_);
  }
  const auto refuse = [&](const char* reason) {
    close(file_);
    fail("cannot write the trace to {}: {}", path_, reason);
  };
  if (holds_other_text(file_, mark)) refuse("that file is not a trace, so it is left as it is");
  if (ftruncate(file_, 0) != 0) refuse(errno == EINVAL ? "not a regular file" : std::strerror(errno));
}

TraceFile::~TraceFile() {
  tidy();
  close(file_);
}

void TraceFile::append(std::string_view text) {
  const std::size_t room = text.size() + ending_.size();
  if (failed_ || (written_ + room > window_end_ && !move_window(room))) return;
  char* const end = window_ + (written_ - window_start_);
  std::ranges::copy(ending_, end + text.size());
  std::ranges::copy(text, end);
  written_ += text.size();
}

bool TraceFile::move_window(std::size_t room) {
  unmap();
  const std::size_t start = written_ / sysconf(_SC_PAGESIZE) * sysconf(_SC_PAGESIZE);
  const std::size_t end = start + round_up(written_ - start + room, window_bytes);
  // Writing the blanks claims the disk's space, so that no store to the window can fail.
  std::string padding = ending_;
  padding.resize(end - written_, ' ');
  const bool is_allowed = may_write_file_of(end);
  errno = is_allowed ? ENOSPC : EFBIG;
  if (is_allowed && pwrite(file_, padding.data(), padding.size(), written_) == std::ssize(padding)) {
    void* const window = mmap(nullptr, end - start, PROT_READ | PROT_WRITE, MAP_SHARED, file_, start);
    if (window != MAP_FAILED) {
      window_ = static_cast<char*>(window);
      window_start_ = start;
      window_end_ = end;
      return true;
    }
  }
  log(LogLevel::warn, "the trace in {} ends here: {}", path_, std::strerror(errno));
  failed_ = true;
  return false;
}

void TraceFile::unmap() {
  if (window_ != nullptr) munmap(std::exchange(window_, nullptr), window_end_ - window_start_);
  window_end_ = 0;
}

void TraceFile::tidy() {
  unmap();
  if (written_ != 0) std::ignore = ftruncate(file_, written_ + ending_.size());
}

}  // namespace doorbell::trace
