#include "tools/files.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "plugin/core/error.h"

namespace doorbell::tools {

MappedFile::MappedFile(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) fail("cannot read {}: {}", path, std::strerror(errno));
  if (!S_ISREG(status.st_mode)) fail("cannot read {}: it is not a regular file", path);
  if (status.st_size == 0) return;

  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) fail("cannot read {}: {}", path, std::strerror(errno));
  const void* start = mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  const int cause = errno;
  close(descriptor);
  if (start == MAP_FAILED) fail("cannot read {}: {}", path, std::strerror(cause));
  bytes_ = {static_cast<const char*>(start), static_cast<std::size_t>(status.st_size)};
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<char*>(bytes_.data()), bytes_.size());
}

void write_file(const std::string& path, std::string_view bytes) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << bytes).flush()) fail("cannot write {}: {}", path, std::strerror(errno));
}

TemporaryFolder::TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "doorbell-XXXXXX") {
  if (!mkdtemp(path_.data())) fail("cannot make {}: {}", path_, std::strerror(errno));
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace doorbell::tools
