#pragma once

#include <string_view>

#include "plugin/images/elf_file.h"

namespace doorbell {

/// Whether one of the kernel's parallel regions is sure to work in a single lane. It feeds only the report's advice, so
/// it reads the code by pattern, with no disassembler, and says no in doubt.
bool gcn_kernel_lacks_simd(const ElfFile& object, std::string_view kernel);

}  // namespace doorbell
