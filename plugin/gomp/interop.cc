// The entry points of OpenMP's `interop` construct, which libgomp calls from GCC 15. It orders the construct with its
// tasks itself, and the shim leaves the construct to it.

#include <cstring>
#include <vector>

#include "plugin/gomp/entry.h"
#include "plugin/gomp/plugin_device.h"
#include "plugin/interop/interop_object.h"

namespace doorbell::gomp {
namespace {

using interop::InteropObject;
using interop::Outcome;
using interop::Property;

/// libgomp allocates and frees it. An omp_interop_t points to one.
struct InteropRecord {
  void* stream;
  InteropObject* object;
  ForeignRuntime runtime;
  int device_number;
};

enum class Action : int { init, use, destroy };

/// Each item of `prefer_type` is a mark, a byte for each runtime, a mark, and attribute strings up to an empty one.
std::vector<ForeignRuntime> read_preferences(const char* encoded) {
  constexpr char mark = '\x80';
  std::vector<ForeignRuntime> runtimes;
  while (encoded != nullptr && *encoded == mark) {
    for (++encoded; *encoded != mark; ++encoded) runtimes.push_back(static_cast<ForeignRuntime>(*encoded));
    for (++encoded; *encoded != '\0';) encoded += std::strlen(encoded) + 1;
    ++encoded;
  }
  return runtimes;
}

}  // namespace

GOMP_ENTRY void GOMP_OFFLOAD_interop(InteropRecord* record, int number, Action action, bool targetsync,
                                     const char* preferences) {
  must_succeed([&] {
    if (action == Action::init) {
      const PluginDevice& device = *plugin_devices[number];
      const std::vector<ForeignRuntime> preferred = read_preferences(preferences);
      auto* const object =
          new InteropObject(device.core, device.openmp_number(), {.targetsync = targetsync, .preferred = preferred});
      // libgomp has put its number among this plugin's devices there, but looks the device up by OpenMP's.
      *record = {object->stream(), object, object->runtime(), device.openmp_number()};
      return;
    }
    record->object->complete_foreign_work();
    if (action == Action::destroy) delete record->object;
  });
}

GOMP_ENTRY std::intptr_t GOMP_OFFLOAD_get_interop_int(InteropRecord* record, Property property, Outcome* outcome) {
  return InteropObject::integer(record->object, property, outcome);
}

GOMP_ENTRY void* GOMP_OFFLOAD_get_interop_ptr(InteropRecord* record, Property property, Outcome* outcome) {
  return InteropObject::pointer(record->object, property, outcome);
}

GOMP_ENTRY const char* GOMP_OFFLOAD_get_interop_str(InteropRecord* record, Property property, Outcome* outcome) {
  return InteropObject::string(record->object, property, outcome);
}

GOMP_ENTRY const char* GOMP_OFFLOAD_get_interop_type_desc(InteropRecord* record, Property property) {
  return InteropObject::type_description(record->object, property);
}

}  // namespace doorbell::gomp
