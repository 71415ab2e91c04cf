#include "tools/rpath.h"

#include <elf.h>
#include <glob.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "plugin/core/error.h"
#include "plugin/images/elf_file.h"
#include "tools/files.h"
#include "tools/text.h"

namespace doorbell::tools {
namespace {

/// Empty if there is none, or if a DT_RUNPATH makes the loader ignore it.
std::string rpath_of(const ElfFile& program) {
  const std::optional<ElfSection> dynamic = program.section(".dynamic");
  const std::optional<ElfSection> strings = program.section(".dynstr");
  if (!dynamic || !strings) return {};
  std::string_view rpath;
  for (std::size_t at = 0; at + sizeof(Elf64_Dyn) <= dynamic->contents.size(); at += sizeof(Elf64_Dyn)) {
    Elf64_Dyn entry;
    std::memcpy(&entry, dynamic->contents.data() + at, sizeof entry);
    if (entry.d_tag == DT_RUNPATH) return {};
    if (entry.d_tag == DT_RPATH && entry.d_un.d_val < strings->contents.size())
      rpath = strings->contents.substr(entry.d_un.d_val);
  }
  return std::string(rpath.substr(0, rpath.find('\0')));
}

bool holds_llvm_runtime(std::string folder, const std::string& program) {
  for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"})
    if (folder.starts_with(origin)) folder.replace(0, origin.size(), program.substr(0, program.rfind('/')));
  glob_t found{};
  const bool any = glob((backslashed(folder, "*?[\\") + "/libomptarget.so.*").c_str(), 0, nullptr, &found) == 0;
  globfree(&found);
  return any;
}

}  // namespace

bool rpath_holds_llvm_runtime(const std::string& path) try {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || (status.st_mode & S_IXUSR) == 0) return false;
  const MappedFile file(path);
  const std::unique_ptr<char, decltype(&std::free)> real(realpath(path.c_str(), nullptr), std::free);
  return real && ElfFile::has_magic(file.bytes()) &&
         std::ranges::any_of(split(rpath_of(ElfFile(file.bytes())), ":"),
                             [&](const std::string& folder) { return holds_llvm_runtime(folder, real.get()); });
} catch (const Error&) {
  return false;
}

}  // namespace doorbell::tools
