#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>

#include "simulator/device/scheduler.h"
#include "simulator/driver/buffers.h"
#include "simulator/driver/sync_objects.h"
#include "simulator/driver/topology.h"

struct kfd_ioctl_create_event_args;
struct kfd_ioctl_create_queue_args;
struct kfd_ioctl_get_process_apertures_new_args;
struct kfd_ioctl_svm_args;

namespace doorbell::sim {

/// AMD's kernel driver, as one process sees it. It is never destroyed, because libgomp launches kernels during exit.
class Driver {
 public:
  /// The process's driver, made on first use. Null unless the environment asks for simulation.
  static Driver* get();
  /// The same, but null until something else has made it.
  static Driver* existing();

  const Topology& topology() const { return topology_; }

  /// A new descriptor of /dev/kfd.
  int open_device();
  bool is_device(int descriptor);
  /// A new descriptor of a GPU's render node, or -1 with errno set.
  int open_render_node(int minor);
  /// The GPU that `open_render_node` gave this descriptor for, or null.
  const Gpu* render_node_owner(int descriptor);

  /// Returns zero or an errno value.
  int control(unsigned long request, void* argument);
  SyncObjects& sync_objects() { return sync_objects_; }

 private:
  struct Node {
    Gpu gpu;
    Buffers::Shared doorbells;
  };

  explicit Driver(const std::vector<const Target*>& targets);

  /// Throws std::out_of_range.
  Node& node(uint32_t gpu_id) { return *nodes_.at(gpu_id - Gpu::id_of(0)); }

  int serve(unsigned number, void* argument);
  void describe_apertures(kfd_ioctl_get_process_apertures_new_args& request);
  int set_xnack_mode(int& enabled);
  int share_host_memory(kfd_ioctl_svm_args& request);
  int create_event(kfd_ioctl_create_event_args& request);
  int create_queue(kfd_ioctl_create_queue_args& request);
  int destroy_queue(uint32_t id);
  template <class Request>
  int for_each_gpu(Request& request, int (Buffers::*action)(uint64_t, Gpu&));

  const Topology topology_;
  Buffers buffers_;
  Events events_;
  SyncObjects sync_objects_;
  Scheduler scheduler_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::mutex devices_mutex_;
  std::set<int> devices_;

  std::mutex mutex_;
  std::map<int, const Gpu*> render_nodes_;
  std::map<uint32_t, std::pair<Gpu*, std::unique_ptr<Queue>>> queues_;
};

}  // namespace doorbell::sim
