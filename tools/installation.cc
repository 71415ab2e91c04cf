#include "tools/installation.h"

#include <filesystem>

#include "plugin/core/error.h"

namespace doorbell::tools {

std::string command_path() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::string dropin_folder() {
  const auto folder = (std::filesystem::path(command_path()).parent_path() / DROPIN_FROM_BIN).lexically_normal();
  if (!std::filesystem::is_directory(folder))
    fail("Doorbell's libraries are not in {}; in a build tree, run `make stage` and use stage/bin/doorbell",
         folder.string());
  return folder;
}

}  // namespace doorbell::tools
