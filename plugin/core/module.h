#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "plugin/core/memory.h"

namespace doorbell {

/// A kernel's entry point, with what the driver says that it needs.
struct Function {
  std::string name;
  std::uint64_t handle = 0;  ///< The back end's own.
  std::uint32_t registers_per_lane = 0;
  std::uint32_t max_lanes_per_group = 0;
  std::uint32_t group_bytes = 0;     ///< Static LDS, or shared memory.
  std::uint32_t private_bytes = 0;   ///< Per lane. A launch convention may raise it.
  std::uint32_t argument_bytes = 0;  ///< As declared, hidden arguments included; 0 where the driver does not say.
  /// Its stack could not be bounded, and nothing stops it as it overflows. This variable sets the size.
  const char* stack_variable = nullptr;
};

/// "kernel NAME" in the report of a fault, with a word on its stack if that may be the cause.
std::string as_suspect(const Function& function);

/// Code loaded on one device. Nothing of it may be in flight when it is destroyed.
class Module {
 public:
  virtual ~Module() = default;

  /// `name` lacks any suffix of the object format, such as ".kd".
  virtual std::optional<Function> function(const std::string& name) const = 0;
  virtual std::optional<DeviceRange> variable(const std::string& name) const = 0;
};

}  // namespace doorbell
