// Quantities and devices as the outputs write them.
#pragma once

#include <fmt/core.h>

#include <string>
#include <string_view>

#include "plugin/core/device.h"
#include "plugin/core/events.h"

namespace doorbell::trace {

inline std::string duration_text(double nanoseconds) {
  if (nanoseconds < 1e6) return fmt::format("{:.1f} us", nanoseconds / 1e3);
  return nanoseconds < 1e9 ? fmt::format("{:.1f} ms", nanoseconds / 1e6) : fmt::format("{:.2f} s", nanoseconds / 1e9);
}

inline std::string bytes_text(std::size_t bytes) {
  if (bytes < 1_KiB) return fmt::format("{} B", bytes);
  if (bytes < 1_MiB) return fmt::format("{:.1f} KiB", double(bytes) / 1_KiB);
  return bytes < 1024_MiB ? fmt::format("{:.1f} MiB", double(bytes) / 1_MiB)
                          : fmt::format("{:.2f} GiB", double(bytes) / 1024_MiB);
}

inline std::string device_text(const Device& device) {
  const DeviceInfo& info = device.info();
  return fmt::format("{} ({}{})", info.name, info.target, info.simulated ? ", simulated time" : "");
}

inline std::string queue_text(unsigned queue) {
  return queue == bypass_queue ? "copy queue" : fmt::format("queue {}", queue);
}

inline std::string_view kind_text(SpanKind kind) {
  constexpr std::string_view texts[] = {"kernel", "to device", "to host", "on device"};
  return texts[static_cast<int>(kind)];
}

}  // namespace doorbell::trace
