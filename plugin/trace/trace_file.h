#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace doorbell::trace {

/// The path for this process: an MPI rank's number goes before the extension.
std::string path_for_rank(const std::string& path);

/// A file that is whole after every append, however the process ends. It is written through a small window of shared
/// memory, so that an append needs no system call, and always ends with `ending` and perhaps blanks.
class TraceFile {
 public:
  /// If another process is writing to `path`, this one's ID goes before the extension. A file that is there already
  /// is replaced only if it is empty or has `mark` near its start.
  TraceFile(const std::string& path, std::string_view mark, std::string ending);
  TraceFile(const TraceFile&) = delete;
  ~TraceFile();

  /// A full disk ends the trace, with a warning, and not the program.
  void append(std::string_view text);
  /// Cuts the blanks off. More may still be appended.
  void tidy();

 private:
  bool move_window(std::size_t room);
  void unmap();

  std::string path_;
  std::string ending_;
  int file_ = -1;
  bool failed_ = false;
  std::size_t written_ = 0;  ///< Where `ending_` starts.
  char* window_ = nullptr;
  std::size_t window_start_ = 0;
  std::size_t window_end_ = 0;
};

}  // namespace doorbell::trace
