// The `interop` construct, and the routines that libomp passes on to us.
#include <cstdint>

#include "libgomp-shim/clang/guard.h"
#include "libgomp-shim/clang/host_tasks.h"
#include "libgomp-shim/clang/libomp.h"
#include "libgomp-shim/mapping/devices.h"
#include "plugin/interop/interop_object.h"

namespace doorbell::clang {
namespace {

using interop::InteropObject;
using interop::Outcome;
using interop::Property;

/// With `nowait` too the construct is complete on return, as an undeferred task would be.
void await(const Location* location, std::int32_t thread, TaskDependence* dependences, std::int32_t count) {
  if (count > 0) wait_for_predecessors({location, thread}, Dependences({dependences, static_cast<std::size_t>(count)}));
}

}  // namespace

DOORBELL_ENTRY void __tgt_interop_init(const Location* location, std::int32_t thread, InteropObject** object,
                                       std::int32_t /*type*/, std::int32_t device, std::int32_t count,
                                       TaskDependence* dependences, std::int32_t /*nowait*/) {
  guarded([&] {
    await(location, thread, dependences, count);
    mapping::Target* const target = mapping::find_target(device == -1 ? libomp().default_device() : device);
    *object = nullptr;
    if (target == nullptr || target->device().info().architecture == Architecture::host) return;
    // Clang passes no `prefer_type`, and of `target, targetsync` only the first, so every object has a stream.
    *object = new InteropObject(target->device(), target->number(), {.targetsync = true, .needs_context = true});
  });
}

DOORBELL_ENTRY void __tgt_interop_use(const Location* location, std::int32_t thread, InteropObject** object,
                                      std::int32_t /*device*/, std::int32_t count, TaskDependence* dependences,
                                      std::int32_t /*nowait*/) {
  guarded([&] {
    await(location, thread, dependences, count);
    if (*object != nullptr) (*object)->complete_foreign_work();
  });
}

DOORBELL_ENTRY void __tgt_interop_destroy(const Location* location, std::int32_t thread, InteropObject** object,
                                          std::int32_t device, std::int32_t count, TaskDependence* dependences,
                                          std::int32_t nowait) {
  __tgt_interop_use(location, thread, object, device, count, dependences, nowait);
  delete *object;
  *object = nullptr;
}

DOORBELL_ENTRY int omp_get_num_interop_properties(const InteropObject* /*object*/) { return 0; }

DOORBELL_ENTRY std::intptr_t omp_get_interop_int(const InteropObject* object, Property property, Outcome* outcome) {
  return InteropObject::integer(object, property, outcome);
}

DOORBELL_ENTRY void* omp_get_interop_ptr(const InteropObject* object, Property property, Outcome* outcome) {
  return InteropObject::pointer(object, property, outcome);
}

DOORBELL_ENTRY const char* omp_get_interop_str(const InteropObject* object, Property property, Outcome* outcome) {
  return InteropObject::string(object, property, outcome);
}

DOORBELL_ENTRY const char* omp_get_interop_name(const InteropObject* /*object*/, Property property) {
  return InteropObject::name(property);
}

DOORBELL_ENTRY const char* omp_get_interop_type_desc(const InteropObject* object, Property property) {
  return InteropObject::type_description(object, property);
}

DOORBELL_ENTRY const char* omp_get_interop_rc_desc(const InteropObject* /*object*/, Outcome outcome) {
  return InteropObject::description(outcome);
}

/// libomp passes the routine above on under this misspelt name.
DOORBELL_ENTRY const char* omp_get_interop_rec_desc(const InteropObject* /*object*/, Outcome outcome) {
  return InteropObject::description(outcome);
}

}  // namespace doorbell::clang
