#include "simulator/driver/driver.h"

#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <pthread.h>
#include <sys/mman.h>

#include <cerrno>

#include "simulator/checker/checker.h"
#include "simulator/device/aql_queue.h"
#include "simulator/device/sdma_queue.h"
#include "simulator/driver/selection.h"

namespace doorbell::sim {
namespace {

/// After 1.12 ROCr would expect a debugger's interface, and ages for events.
constexpr uint32_t major_version = 1, minor_version = 12;

/// From Linux 6.4, so Debian 12's headers lack it.
constexpr unsigned export_dma_buf_number = 0x24;
struct ExportDmaBuf {
  uint64_t handle;
  uint32_t flags;
  uint32_t descriptor;
};
constexpr uint32_t most_queues = 1024;
/// ROCm 5 takes the low 32 bits of a GPU's first doorbell for its place within the page.
constexpr uint64_t doorbell_alignment = 1ULL << 32;

std::atomic<Driver*> current = nullptr;

}  // namespace

Driver* Driver::existing() { return current; }

Driver* Driver::get() {
  if (Driver* driver = current; driver || !simulation_requested()) return driver;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  // A child has none of the device's threads. It starts afresh, as it must with the real driver.
  static const int forgets_on_fork [[maybe_unused]] = pthread_atfork(nullptr, nullptr, [] { current = nullptr; });
  if (!current) current = new Driver(select_targets());
  return current;
}

Driver::Driver(const std::vector<const Target*>& targets) : topology_(describe_machine(targets)) {
  for (const Target* target : targets)
    nodes_.emplace_back(new Node{Gpu(*target, nodes_.size(), events_, Checker::instance()),
                                 buffers_.share(most_queues * sizeof(uint64_t), doorbell_alignment)});
}

int Driver::open_device() {
  const std::lock_guard lock(devices_mutex_);
  return *devices_.insert(fcntl(buffers_.file(), F_DUPFD_CLOEXEC, 0)).first;
}

bool Driver::is_device(int descriptor) {
  const std::lock_guard lock(devices_mutex_);
  return devices_.contains(descriptor);
}

int Driver::open_render_node(int minor) {
  const size_t index = minor - first_render_minor;
  if (index >= nodes_.size()) return errno = ENOENT, -1;
  const int descriptor = fcntl(buffers_.file(), F_DUPFD_CLOEXEC, 0);
  const std::lock_guard lock(mutex_);
  sync_objects_.forget(descriptor);
  if (descriptor >= 0) render_nodes_[descriptor] = &nodes_[index]->gpu;
  return descriptor;
}

const Gpu* Driver::render_node_owner(int descriptor) {
  const std::lock_guard lock(mutex_);
  const auto found = render_nodes_.find(descriptor);
  return found == render_nodes_.end() ? nullptr : found->second;
}

int Driver::control(unsigned long request, void* argument) {
  try {
    // Newer headers have longer structures, with the same beginning.
    return serve(_IOC_NR(request), argument);
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  } catch (const std::out_of_range&) {
    return EINVAL;
  } catch (const Fault&) {
    return EFAULT;
  }
}

int Driver::serve(unsigned number, void* argument) {
  const auto as = [&]<class Request>(std::type_identity<Request>) -> Request& {
    return *static_cast<Request*>(argument);
  };
#define REQUEST(name) as(std::type_identity<kfd_ioctl_##name##_args>())
  switch (number) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION): REQUEST(get_version) = {major_version, minor_version}; return 0;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
      describe_apertures(REQUEST(get_process_apertures_new));
      return 0;
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS): {
      auto& clocks = REQUEST(get_clock_counters);
      clocks.gpu_clock_counter = clocks.cpu_clock_counter = clocks.system_clock_counter = now();
      clocks.system_clock_freq = 1'000'000'000;
      return 0;
    }
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE): return set_xnack_mode(REQUEST(set_xnack_mode).xnack_enabled);
    case _IOC_NR(AMDKFD_IOC_SVM): return share_host_memory(REQUEST(svm));

    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU): {
      auto& request = REQUEST(alloc_memory_of_gpu);
      Node& owner = node(request.gpu_id);
      return buffers_.allocate(owner.gpu, request, owner.doorbells.pages.data());
    }
    case _IOC_NR(AMDKFD_IOC_FREE_MEMORY_OF_GPU): return buffers_.free(REQUEST(free_memory_of_gpu).handle);
    case _IOC_NR(AMDKFD_IOC_MAP_MEMORY_TO_GPU): return for_each_gpu(REQUEST(map_memory_to_gpu), &Buffers::map);
    case _IOC_NR(AMDKFD_IOC_UNMAP_MEMORY_FROM_GPU):
      return for_each_gpu(REQUEST(unmap_memory_from_gpu), &Buffers::unmap);
    case _IOC_NR(AMDKFD_IOC_GET_DMABUF_INFO): return Buffers::describe_dma_buf(REQUEST(get_dmabuf_info));
    case _IOC_NR(AMDKFD_IOC_IMPORT_DMABUF):
      return buffers_.import_dma_buf(node(REQUEST(import_dmabuf).gpu_id).gpu, REQUEST(import_dmabuf));
    case export_dma_buf_number: {
      auto& request = as(std::type_identity<ExportDmaBuf>());
      return buffers_.export_dma_buf(request.handle, request.descriptor);
    }
    case _IOC_NR(AMDKFD_IOC_AVAILABLE_MEMORY): {
      auto& request = REQUEST(get_available_memory);
      request.available = buffers_.available(node(request.gpu_id).gpu);
      return 0;
    }

    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT): return create_event(REQUEST(create_event));
    case _IOC_NR(AMDKFD_IOC_DESTROY_EVENT): return events_.destroy(REQUEST(destroy_event).event_id) ? 0 : EINVAL;
    case _IOC_NR(AMDKFD_IOC_SET_EVENT): return events_.set(REQUEST(set_event).event_id) ? 0 : EINVAL;
    case _IOC_NR(AMDKFD_IOC_RESET_EVENT): return events_.reset(REQUEST(reset_event).event_id) ? 0 : EINVAL;
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS): {
      auto& request = REQUEST(wait_events);
      scheduler_.nudge();
      request.wait_result = events_.wait({reinterpret_cast<kfd_event_data*>(request.events_ptr), request.num_events},
                                         request.wait_for_all, request.timeout);
      return request.wait_result == KFD_IOC_WAIT_RESULT_FAIL ? EIO : 0;
    }

    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE): return create_queue(REQUEST(create_queue));
    case _IOC_NR(AMDKFD_IOC_DESTROY_QUEUE): return destroy_queue(REQUEST(destroy_queue).queue_id);

    // These set up parts of the hardware that have no counterpart here.
    case _IOC_NR(AMDKFD_IOC_ACQUIRE_VM):
    case _IOC_NR(AMDKFD_IOC_SET_MEMORY_POLICY):
    case _IOC_NR(AMDKFD_IOC_SET_SCRATCH_BACKING_VA):
    case _IOC_NR(AMDKFD_IOC_SET_TRAP_HANDLER):
    case _IOC_NR(AMDKFD_IOC_SET_CU_MASK):
    case _IOC_NR(AMDKFD_IOC_UPDATE_QUEUE): return 0;
    default: return EINVAL;
  }
#undef REQUEST
}

void Driver::describe_apertures(kfd_ioctl_get_process_apertures_new_args& request) {
  auto* apertures = reinterpret_cast<kfd_process_device_apertures*>(request.kfd_process_device_apertures_ptr);
  for (size_t i = 0; i < std::min<size_t>(request.num_of_nodes, nodes_.size()); ++i)
    apertures[i] = {.lds_base = local_aperture,
                    .lds_limit = local_aperture + UINT32_MAX,
                    .scratch_base = private_aperture,
                    .scratch_limit = private_aperture + UINT32_MAX,
                    .gpuvm_base = 4 * page_size,
                    .gpuvm_limit = (1ULL << 47) - 1,
                    .gpu_id = nodes_[i]->gpu.id(),
                    .pad = 0};
  request.num_of_nodes = nodes_.size();
}

template <class Request>
int Driver::for_each_gpu(Request& request, int (Buffers::*action)(uint64_t, Gpu&)) {
  const auto* ids = reinterpret_cast<const uint32_t*>(request.device_ids_array_ptr);
  for (; request.n_success < request.n_devices; ++request.n_success)
    if (const int error = (buffers_.*action)(request.handle, node(ids[request.n_success]).gpu)) return error;
  return 0;
}

int Driver::set_xnack_mode(int& enabled) {
  // A negative value only asks.
  if (enabled < 0) return enabled = nodes_.front()->gpu.memory.is_adopting(), 0;
  for (const auto& node : nodes_)
    if (enabled && !node->gpu.target.has_xnack()) return EPERM;
  for (const auto& node : nodes_) node->gpu.memory.set_adopting(enabled);
  return 0;
}

int Driver::share_host_memory(kfd_ioctl_svm_args& request) {
  if (msync(reinterpret_cast<void*>(request.start_addr), request.size, MS_ASYNC) != 0) return EFAULT;
  // The memory never leaves the host, so the attributes that say where to keep it have no effect.
  for (kfd_ioctl_svm_attribute& attribute : std::span(request.attrs, request.nattr)) {
    const bool grants =
        attribute.type == KFD_IOCTL_SVM_ATTR_ACCESS || attribute.type == KFD_IOCTL_SVM_ATTR_ACCESS_IN_PLACE;
    if (request.op == KFD_IOCTL_SVM_OP_SET_ATTR) {
      AddressSpace* memory = grants ? &node(attribute.value).gpu.memory : nullptr;
      if (memory && !memory->is_adopting() && !memory->adopt(request.start_addr, request.size)) return EFAULT;
    } else if (grants || attribute.type == KFD_IOCTL_SVM_ATTR_NO_ACCESS) {
      const AddressSpace& memory = node(attribute.value).gpu.memory;
      const bool reachable = memory.is_adopting() || memory.find(request.start_addr, 1, Use::read);
      attribute.type = reachable ? KFD_IOCTL_SVM_ATTR_ACCESS : KFD_IOCTL_SVM_ATTR_NO_ACCESS;
    } else {
      attribute.value = 0;
    }
  }
  return 0;
}

int Driver::create_event(kfd_ioctl_create_event_args& request) {
  const std::optional<uint32_t> id = events_.create(request.event_type, request.auto_reset);
  if (!id) return ENOSPC;
  request.event_id = request.event_trigger_data = request.event_slot_index = *id;
  // Without an offset ROCr gives its signals no mailbox. It has a page of its own, and so never maps this one.
  request.event_page_offset = page_size;
  return 0;
}

int Driver::create_queue(kfd_ioctl_create_queue_args& request) {
  Node& owner = node(request.gpu_id);
  if (request.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE || request.ring_size == 0) return EINVAL;
  const bool is_aql = request.queue_type == KFD_IOC_QUEUE_TYPE_COMPUTE_AQL;
  if (is_aql) owner.gpu.prepare();

  const std::lock_guard lock(mutex_);
  uint32_t id = 0;
  while (queues_.contains(id)) ++id;
  if (id == most_queues) return ENOMEM;
  const Queue::Ring ring{request.ring_base_address, request.ring_size, request.read_pointer_address,
                         request.write_pointer_address};
  uint64_t& doorbell = reinterpret_cast<uint64_t*>(owner.doorbells.pages.data())[id];
  std::unique_ptr<Queue> queue;
  if (is_aql)
    queue = std::make_unique<AqlQueue>(owner.gpu, ring, doorbell, scheduler_);
  else
    queue = std::make_unique<SdmaQueue>(owner.gpu, ring, doorbell);
  scheduler_.add(*queue);
  queues_[id] = {&owner.gpu, std::move(queue)};
  request.queue_id = id;
  request.doorbell_offset = owner.doorbells.offset + id * sizeof doorbell;
  return 0;
}

int Driver::destroy_queue(uint32_t id) {
  const std::lock_guard lock(mutex_);
  const auto& [gpu, queue] = queues_.at(id);
  scheduler_.remove(*queue);
  queue->stop();
  // ROCr frees its copy kernels with their queues, and tells no cache.
  gpu->invalidate_code();
  queues_.erase(id);
  return 0;
}

}  // namespace doorbell::sim
