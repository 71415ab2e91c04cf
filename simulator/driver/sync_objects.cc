#include "simulator/driver/sync_objects.h"

#include <fcntl.h>
#include <libdrm/drm.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <stdexcept>
#include <thread>

#include "simulator/host.h"

namespace doorbell::sim {
namespace {

/// Together these tell a sync object's file from any other.
constexpr off_t file_bytes = sizeof(uint64_t);
constexpr int seals = F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL;

bool is_sync_object(int file) {
  struct stat status{};
  return fstat(file, &status) == 0 && status.st_size == file_bytes && fcntl(file, F_GET_SEALS) == seals;
}

template <class T>
T element(uint64_t array, uint32_t index) {
  return reinterpret_cast<const T*>(array)[index];
}

}  // namespace

/// The counter is the highest point signalled. A binary object's is 0 or 1.
class SyncObjects::Object {
 public:
  explicit Object(int own_file) : file(own_file), pages_(file_bytes, file, 0) {}
  Object(const Object&) = delete;
  ~Object() { close(file); }

  std::atomic_ref<uint64_t> counter() { return std::atomic_ref(*reinterpret_cast<uint64_t*>(pages_.data())); }

  const int file;

 private:
  Pages pages_;
};

std::shared_ptr<SyncObjects::Object> SyncObjects::find(int node, uint32_t handle) {
  const std::lock_guard lock(mutex_);
  return nodes_.at(node).at(handle);
}

uint32_t SyncObjects::add(int node, int file) {
  const std::lock_guard lock(mutex_);
  nodes_[node][++last_handle_] = std::make_shared<Object>(file);
  return last_handle_;
}

void SyncObjects::forget(int node) {
  const std::lock_guard lock(mutex_);
  nodes_.erase(node);
}

void SyncObjects::set(int node, uint64_t handles, uint32_t count, uint64_t points, uint64_t binary_value) {
  for (uint32_t index = 0; index < count; ++index)
    find(node, element<uint32_t>(handles, index))->counter() = points ? element<uint64_t>(points, index) : binary_value;
}

int SyncObjects::wait(int node, uint64_t handles, uint32_t count, uint64_t points, int64_t deadline) {
  for (uint32_t index = 0; index < count; ++index) {
    const std::shared_ptr<Object> object = find(node, element<uint32_t>(handles, index));
    while (object->counter() < std::max<uint64_t>(element<uint64_t>(points, index), 1)) {
      if (std::chrono::steady_clock::now().time_since_epoch() >= std::chrono::nanoseconds(deadline)) return ETIME;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  }
  return 0;
}

int SyncObjects::control(int node, unsigned long request, void* argument) {
  try {
    return serve(node, request, argument);
  } catch (const std::out_of_range&) {
    return ENOENT;
  } catch (const std::bad_alloc&) {
    return ENOMEM;
  }
}

int SyncObjects::serve(int node, unsigned long request, void* argument) {
  // Newer headers have longer structures, with the same beginning.
  switch (_IOC_NR(request)) {
    case _IOC_NR(DRM_IOCTL_GET_CAP): {
      auto& capability = *static_cast<drm_get_cap*>(argument);
      capability.value = 1;
      return capability.capability == DRM_CAP_SYNCOBJ || capability.capability == DRM_CAP_SYNCOBJ_TIMELINE ? 0 : EINVAL;
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_CREATE): {
      auto& creation = *static_cast<drm_syncobj_create*>(argument);
      const int file = memfd_create("doorbell-sim-syncobj", MFD_CLOEXEC | MFD_ALLOW_SEALING);
      if (file < 0 || ftruncate(file, file_bytes) != 0 || fcntl(file, F_ADD_SEALS, seals) != 0) return errno;
      creation.handle = add(node, file);
      find(node, creation.handle)->counter() = (creation.flags & DRM_SYNCOBJ_CREATE_SIGNALED) != 0;
      return 0;
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_DESTROY): {
      const std::lock_guard lock(mutex_);
      return nodes_[node].erase(static_cast<drm_syncobj_destroy*>(argument)->handle) ? 0 : EINVAL;
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD): {
      auto& exchange = *static_cast<drm_syncobj_handle*>(argument);
      exchange.fd = fcntl(find(node, exchange.handle)->file, F_DUPFD_CLOEXEC, 0);
      return exchange.fd < 0 ? errno : 0;
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE): {
      auto& exchange = *static_cast<drm_syncobj_handle*>(argument);
      if (!is_sync_object(exchange.fd)) return EINVAL;
      exchange.handle = add(node, fcntl(exchange.fd, F_DUPFD_CLOEXEC, 0));
      return 0;
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_RESET):
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_SIGNAL): {
      const auto& list = *static_cast<drm_syncobj_array*>(argument);
      set(node, list.handles, list.count_handles, 0, _IOC_NR(request) == _IOC_NR(DRM_IOCTL_SYNCOBJ_SIGNAL));
      return 0;
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL): {
      const auto& list = *static_cast<drm_syncobj_timeline_array*>(argument);
      set(node, list.handles, list.count_handles, list.points, 1);
      return 0;
    }
    case _IOC_NR(DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT): {
      const auto& list = *static_cast<drm_syncobj_timeline_wait*>(argument);
      // Without this flag the kernel refuses a point that nobody has yet promised to signal.
      if (!(list.flags & DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT))
        return wait(node, list.handles, list.count_handles, list.points, 0) ? EINVAL : 0;
      return wait(node, list.handles, list.count_handles, list.points, list.timeout_nsec);
    }
    default: return EINVAL;
  }
}

}  // namespace doorbell::sim
