// The events of OpenACC's profiling interface that libgomp leaves to a plugin.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "plugin/core/memory.h"
#include "plugin/gomp/libgomp.h"

namespace doorbell::gomp {

/// The start of libgomp's record of a thread that uses OpenACC.
struct OpenAccThread {
  std::array<void*, 4> devices_and_data;
  std::int32_t* profile;  ///< An acc_prof_info, which starts with the event. Null unless a construct is being profiled.
  std::int32_t* api;      ///< An acc_api_info, which starts with the driver's kind.
};

/// Values of acc_event_t.
enum class ProfileEvent : std::int32_t { alloc = 8, free = 9, launch_start = 18, launch_end = 19 };

inline bool profiling() {
  const OpenAccThread* const thread = libgomp.goacc_thread();
  return thread != nullptr && thread->profile != nullptr;
}

/// What every kind of acc_event_info starts with.
struct EventHeader {
  ProfileEvent event{};
  std::int32_t valid_bytes = 0;
  std::int32_t parent_construct = 0;  ///< `parallel`: a plugin is not told which.
  std::int32_t implicit = 1;
  void* tool_info = nullptr;
};

/// One for both events of a launch, because a tool may leave its own data there at the start.
class LaunchProfile {
 public:
  /// `kernel_name` must be followed by a zero.
  LaunchProfile(std::string_view kernel_name, const std::array<std::uint32_t, 3>& geometry);

  void announce(ProfileEvent event);

 private:
  EventHeader header_;
  const char* kernel_name_;
  std::array<std::size_t, 3> geometry_;
};

void announce_memory(ProfileEvent event, DeviceRange range);

}  // namespace doorbell::gomp
