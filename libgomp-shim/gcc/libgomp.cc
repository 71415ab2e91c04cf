#include "libgomp-shim/gcc/libgomp.h"

#include <dlfcn.h>

#include <string>

#include "libgomp-shim/dynamic_object.h"

namespace doorbell::gcc {

const Libgomp* libgomp = nullptr;

Libgomp::Libgomp(const Handover& handover) : tasks_missed(handover.tasks_missed) {
  const auto find = [&](const char* name, const char* version) {
    return handover.find_next(name, version, handover.client);
  };
  const auto bind = [&]<class Function>(Function*& function, const char* name, const char* version) {
    function = reinterpret_cast<Function*>(find(name, version));
  };
  bind(register_image, "GOMP_offload_register_ver", "GOMP_4.5");
  bind(target, "GOMP_target_ext", "GOMP_4.5");
  bind(target_update, "GOMP_target_update_ext", "GOMP_4.5");
  bind(target_enter_exit, "GOMP_target_enter_exit_data", "GOMP_4.5");
  bind(task, "GOMP_task", "GOMP_2.0");
  bind(taskwait_depend, "GOMP_taskwait_depend", "GOMP_5.0");
  bind(complete_target_task, "GOMP_PLUGIN_target_task_completion", "GOMP_PLUGIN_1.1");
  bind(level, "omp_get_level", "OMP_3.0");
  bind(in_final, "omp_in_final", "OMP_3.1");
  bind(cancellation, "omp_get_cancellation", "OMP_4.0");
  bind(default_device, "omp_get_default_device", "OMP_4.0");
  bind(device_count, "omp_get_num_devices", "OMP_4.0");
  bind(pause_host, "omp_pause_resource_all", "OMP_5.0");

  DynamicObject::for_each([&](const DynamicObject& object) {
    if (!object.holds(reinterpret_cast<void*>(complete_target_task))) return;
    nulls_unmapped_pointers = !object.function("GOMP_target_map_indirect_ptr");
    is_16_or_later = object.function("omp_target_memset") != nullptr;
    waits_are_known = !object.function("GOMP_barrier_ext");
    owns_tasks = object.holds(reinterpret_cast<void*>(task));
  });
}

void adopt_libgomp(const Handover& handover) { libgomp = new Libgomp(handover); }

bool load_own_plugins() {
  Dl_info self;
  dladdr(static_cast<const void*>(&libgomp), &self);
  std::string folder = self.dli_fname;
  folder.erase(folder.rfind('/') + 1);
  bool ours = true;
  for (const char* name : {"libgomp-plugin-nvptx.so.1", "libgomp-plugin-gcn.so.1"}) {
    void* const plugin = dlopen((folder + name).c_str(), RTLD_LAZY);
    ours &= plugin && plugin == dlopen(name, RTLD_LAZY | RTLD_NOLOAD);
  }
  return ours;
}

}  // namespace doorbell::gcc
