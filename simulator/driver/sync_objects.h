#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>

namespace doorbell::sim {

/// The render nodes' sync objects, which lie behind Vulkan's semaphores. Each is a counter in a file of its own, so
/// that processes can share it by its descriptor. Handles last until they are destroyed or their node is opened anew.
class SyncObjects {
 public:
  /// Serves an ioctl on the render node `node`. Returns zero or an errno value.
  int control(int node, unsigned long request, void* argument);
  /// For a descriptor number that now stands for a fresh node.
  void forget(int node);

 private:
  class Object;

  /// Throws std::out_of_range.
  std::shared_ptr<Object> find(int node, uint32_t handle);
  uint32_t add(int node, int file);
  int serve(int node, unsigned long request, void* argument);
  /// `points` is null for binary objects.
  void set(int node, uint64_t handles, uint32_t count, uint64_t points, uint64_t binary_value);
  int wait(int node, uint64_t handles, uint32_t count, uint64_t points, int64_t deadline);

  std::mutex mutex_;
  std::map<int, std::map<uint32_t, std::shared_ptr<Object>>> nodes_;
  uint32_t last_handle_ = 0;
};

}  // namespace doorbell::sim
