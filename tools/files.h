// Whole files, and a place for temporary ones.
#pragma once

#include <string>
#include <string_view>

namespace doorbell::tools {

/// A file's bytes, read only as they are touched.
class MappedFile {
 public:
  /// Throws an Error that names the file.
  explicit MappedFile(const std::string& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return bytes_; }

 private:
  std::string_view bytes_;
};

void write_file(const std::string& path, std::string_view bytes);

/// Removed, with its contents, at the end of the scope.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  std::string file(std::string_view name) const { return std::string(path_).append("/").append(name); }

 private:
  std::string path_;
};

}  // namespace doorbell::tools
