// What a program's PTX needs of a GPU and its driver.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "plugin/core/api.h"
#include "plugin/core/device_info.h"

namespace doorbell {

struct DOORBELL_API PtxNeeds {
  unsigned version = 0;  ///< 73 for PTX ISA 7.3.
  unsigned target = 0;   ///< 80 for sm_80.

  /// Raises these to what the first lines of one more module ask for.
  void include(std::string_view text);
  /// The reason and the fix; nothing if the device can run the code.
  std::optional<std::string> unmet_by(const DeviceInfo& device) const;
};

}  // namespace doorbell
