#include "plugin/gomp/profiling.h"

#include "plugin/gomp/vendor.h"

namespace doorbell::gomp {
namespace {

void dispatch(ProfileEvent event, EventHeader& header, std::size_t bytes) {
  const OpenAccThread& thread = *libgomp.goacc_thread();
  header.event = event;
  header.valid_bytes = bytes;
  *thread.profile = static_cast<std::int32_t>(event);
  *thread.api = vendor.profiling_api;
  libgomp.goacc_profiling_dispatch(thread.profile, &header, thread.api);
}

}  // namespace

LaunchProfile::LaunchProfile(std::string_view kernel_name, const std::array<std::uint32_t, 3>& geometry)
    : kernel_name_(kernel_name.data()), geometry_{geometry[0], geometry[1], geometry[2]} {}

void LaunchProfile::announce(ProfileEvent event) { dispatch(event, header_, sizeof *this); }

void announce_memory(ProfileEvent event, DeviceRange range) {
  struct {
    EventHeader header;
    const char* variable_name;
    std::size_t bytes;
    const void* host;
    DeviceAddress device;
  } data{{}, nullptr, range.bytes, nullptr, range.address};
  dispatch(event, data.header, sizeof data);
}

}  // namespace doorbell::gomp
