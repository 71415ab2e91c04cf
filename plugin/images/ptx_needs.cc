#include "plugin/images/ptx_needs.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace doorbell {
namespace {

constexpr std::size_t preamble_bytes = 256;

/// The first number after `word`, with any digit after a point joined on: 73 for "7.3". Zero if there is none.
unsigned number_after(std::string_view text, std::string_view word) {
  const std::size_t start = text.find_first_of("0123456789", text.find(word));
  if (start == std::string_view::npos) return 0;
  unsigned number = 0;
  const char* const end = std::from_chars(text.data() + start, text.data() + text.size(), number).ptr;
  const std::string_view rest = text.substr(end - text.data());
  // mkoffload's own texts have no space before the next directive.
  const bool has_tenths = rest.size() > 1 && rest[0] == '.' && rest[1] >= '0' && rest[1] <= '9';
  return has_tenths ? 10 * number + (rest[1] - '0') : number;
}

/// The CUDA release that brought a version of the ISA. From ISA 7.0 they mostly count in step.
unsigned first_driver_for(unsigned version) {
  if (version < 63) return version + 30;
  if (version < 70) return version + 37;
  return version + 40 + (version >= 86 && version < 90 ? 1 : 0);
}

}  // namespace

void PtxNeeds::include(std::string_view text) {
  text = text.substr(0, preamble_bytes);
  version = std::max(version, number_after(text, ".version"));
  target = std::max(target, number_after(text, ".target"));
}

std::optional<std::string> PtxNeeds::unmet_by(const DeviceInfo& device) const {
  if (target > number_after(device.target, "sm_"))
    return fmt::format(
        "the program's PTX needs sm_{}, and {} is {}; compile with -foffload-options=nvptx-none=-march-map={}", target,
        device.name, device.target, device.target);

  const unsigned needed = first_driver_for(version), present = number_after(device.driver, "CUDA");
  if (present != 0 && present < needed)
    return fmt::format(
        "the program's PTX has version {}.{}, which needs the driver of CUDA {}.{}, and this is {}; update NVIDIA's "
        "driver, or compile for an older GPU with -foffload-options=nvptx-none=-march-map=sm_70",
        version / 10, version % 10, needed / 10, needed % 10, device.driver);
  return std::nullopt;
}

}  // namespace doorbell
