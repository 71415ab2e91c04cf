// The device code in a Clang program: what each object was built for, and which one a device gets.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "plugin/core/api.h"
#include "plugin/core/device_info.h"

namespace doorbell {

struct DOORBELL_API ClangCode {
  static constexpr std::string_view bitcode_magic = "BC\xc0\xde";

  /// `bytes` is one image as Clang registers it, and must outlive this. Reads only the header.
  explicit ClangCode(std::string_view bytes);

  std::string_view bytes;
  /// Nothing for what no back end loads. `target` then says what it is.
  std::optional<Architecture> architecture;
  std::string target;       ///< "gfx90a:xnack-", "sm_90a" or "x86_64".
  bool is_bitcode = false;  ///< To be compiled for the device, whose processor `target` does not name.
};

/// The candidate that suits the device best. Null if none runs on it.
DOORBELL_API const ClangCode* best_clang_code(std::span<const ClangCode> candidates, const DeviceInfo& device);

/// Why none of the candidates runs on the device, with every target named and the fix; nothing if one does.
DOORBELL_API std::optional<std::string> clang_code_mismatch(std::span<const ClangCode> candidates,
                                                            const DeviceInfo& device);

/// One of LLVM's variables that are true or false. Throws if it is neither.
std::optional<bool> llvm_switch(const char* name);

}  // namespace doorbell
