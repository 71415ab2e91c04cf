// A code object taken out of a program that GCC has linked, and the guards against bundling ones that do not belong
// together.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plugin/images/elf_file.h"

namespace doorbell::tools {

struct GcnObject {
  std::string target;
  std::string bytes;
  std::vector<std::string> kernels;    ///< In order of name.
  std::vector<std::string> variables;  ///< Each with its size, in the order of the table that the host relies on.
};

/// Those that GCC itself put in the program: one, or none.
std::vector<ElfFile> registered_gcn_objects(const ElfFile& program);

/// Nothing if the program has no offloaded code. Throws if its code object is not for `target`.
std::optional<GcnObject> extract_gcn_object(const std::string& program, const std::string& target);

/// Throws, naming a difference, unless one table on the host serves both.
void require_same_interface(const GcnObject& first, const GcnObject& second);

}  // namespace doorbell::tools
