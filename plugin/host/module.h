#pragma once

#include <string_view>

#include "plugin/core/module.h"

namespace doorbell::host {

/// A shared object, loaded from memory. Each load has globals of its own.
class HostModule final : public Module {
 public:
  explicit HostModule(std::string_view object);
  HostModule(const HostModule&) = delete;
  ~HostModule() override;

  std::optional<Function> function(const std::string& name) const override;
  std::optional<DeviceRange> variable(const std::string& name) const override;

  /// Whether any module's code is on this thread's stack. libomp's threads run it too, and nothing else marks those.
  static bool is_among_callers();

 private:
  /// Stays open, since the loader tells objects apart by their paths.
  int file_;
  void* library_ = nullptr;
};

}  // namespace doorbell::host
