// The further AMD code objects that `doorbell cc` links into a GCC program, beside the one that GCC registers.
// They travel in an ELF note, which survives `strip` and which other runtimes ignore. docs/targets.md has the format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/core/api.h"

namespace doorbell {

inline constexpr const char* bundle_section = ".note.doorbell";
inline constexpr std::uint32_t max_bundled_objects = 64;

/// A whole note, to be placed at a multiple of four bytes.
DOORBELL_API std::string write_bundle(const std::vector<std::string_view>& code_objects);

/// The code objects of the bundle among `notes`; none if there is no bundle. Reads nothing of the objects themselves.
/// Throws an Error if the bundle is malformed, or of a newer version.
DOORBELL_API std::vector<std::string_view> read_bundle(std::string_view notes);

/// The same, for the loaded program or library that holds `address`, such as an image's descriptor.
DOORBELL_API std::vector<std::string_view> bundled_code_objects(const void* address);

}  // namespace doorbell
