#include "tools/installation.h"

#include <filesystem>

#include "plugin/core/error.h"

namespace doorbell::tools {
namespace {

std::string installed_folder(const char* from_bin) {
  const auto folder = (std::filesystem::path(command_path()).parent_path() / from_bin).lexically_normal();
  if (!std::filesystem::is_directory(folder))
    fail("{} is missing; in a build tree, run `make stage` and use stage/bin/doorbell", folder.string());
  return folder;
}

}  // namespace

std::string command_path() { return std::filesystem::read_symlink("/proc/self/exe"); }
std::string dropin_folder() { return installed_folder(DROPIN_FROM_BIN); }
std::string data_folder() { return installed_folder(DATA_FROM_BIN); }

}  // namespace doorbell::tools
