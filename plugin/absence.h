// Why a program has no device, in one form for both compilers' programs.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "plugin/core/settings.h"
#include "plugin/platforms.h"

namespace doorbell {

/// For a machine with no GPU. Empty where the user has chosen already.
inline std::string simulator_advice(bool has_amd_code) {
  if (simulating() || settings().offload == OffloadPolicy::disabled) return "";
  return has_amd_code ? "With no GPU, simulate one with `doorbell run --device=sim`"
                      : "With no GPU, compile for an AMD one and simulate it with `doorbell run --device=sim`";
}

/// Gathers the reasons while the devices are counted.
class Absence {
 public:
  /// For each architecture that the program has code for, NVIDIA's first.
  std::span<Device* const> look_for(Architecture architecture) {
    if (architecture == Architecture::amdgcn) {
      has_amd_code_ = true;
      if (simulating()) reasons_.clear();  // That NVIDIA's GPUs are not simulated is then no obstacle.
    }
    const Platform& found = platform(architecture);
    declined_ &= found.declined;
    has_hardware_ |= !found.devices.empty();
    if (found.devices.empty()) add(found.absence);
    return found.devices;
  }

  void add(const std::string& reason) {
    if (std::ranges::count(reasons_, reason) == 0) reasons_.push_back(reason);
  }

  std::span<const std::string> reasons() const { return reasons_; }
  /// At which to say that regions run on the host.
  LogLevel level() const { return declined_ ? LogLevel::info : LogLevel::warn; }

  std::string text() const {
    std::string text = "there is no device:";
    for (const std::string& reason : reasons_) text += "\n  " + reason;
    const std::string advice = has_hardware_ ? "" : simulator_advice(has_amd_code_);
    return advice.empty() ? text : text + "\n  " + advice;
  }

 private:
  std::vector<std::string> reasons_;
  bool declined_ = true;
  bool has_hardware_ = false;
  bool has_amd_code_ = false;
};

}  // namespace doorbell
