#include "plugin/hsa/sync_object.h"

#include <fcntl.h>
#include <libdrm/drm.h>
#include <sys/ioctl.h>

#include <cerrno>
#include <cstring>

#include "plugin/core/descriptor.h"

namespace doorbell::hsa {
namespace {

/// Sync objects belong to no device, so any render node that has them will do.
OwnedDescriptor open_render_node() {
  constexpr int first_minor = 128;
  for (int minor = first_minor; minor < 2 * first_minor; ++minor) {
    OwnedDescriptor node(open(fmt::format("/dev/dri/renderD{}", minor).c_str(), O_RDWR | O_CLOEXEC));
    drm_get_cap timelines{DRM_CAP_SYNCOBJ_TIMELINE, 0};
    if (node.get() >= 0 && ioctl(node.get(), DRM_IOCTL_GET_CAP, &timelines) == 0 && timelines.value != 0) return node;
  }
  fail<Unsupported>("no render node in /dev/dri has sync objects");
}

class SyncObject final : public ExternalSemaphore {
 public:
  SyncObject(Kind kind, int descriptor) : node_(open_render_node()), kind_(kind) {
    drm_syncobj_handle request{};
    request.fd = descriptor;
    control("DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE", DRM_IOCTL_SYNCOBJ_FD_TO_HANDLE, request);
    handle_ = request.handle;
  }

  ~SyncObject() override {
    drm_syncobj_destroy request{handle_, 0};
    ioctl(node_.get(), DRM_IOCTL_SYNCOBJ_DESTROY, &request);
  }

  bool joins_streams() const override { return false; }

  void wait(std::uint64_t value, void* stream) override {
    refuse(stream);
    // The kernel reads point 0 as "whatever fence is there", which is all that a binary semaphore has.
    const std::uint64_t point = kind_ == Kind::timeline ? value : 0;
    if (kind_ == Kind::timeline && point == 0) return;
    drm_syncobj_timeline_wait request{};
    request.handles = address_of(&handle_);
    request.points = address_of(&point);
    request.timeout_nsec = INT64_MAX;
    request.count_handles = 1;
    request.flags = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT;
    control("DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT", DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT, request);
    // A wait uses a binary semaphore's signal up.
    drm_syncobj_array reset{address_of(&handle_), 1, 0};
    if (kind_ == Kind::binary) control("DRM_IOCTL_SYNCOBJ_RESET", DRM_IOCTL_SYNCOBJ_RESET, reset);
  }

  void signal(std::uint64_t value, void* stream) override {
    refuse(stream);
    if (kind_ == Kind::binary) {
      drm_syncobj_array request{address_of(&handle_), 1, 0};
      return control("DRM_IOCTL_SYNCOBJ_SIGNAL", DRM_IOCTL_SYNCOBJ_SIGNAL, request);
    }
    drm_syncobj_timeline_array request{address_of(&handle_), address_of(&value), 1, 0};
    control("DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL", DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL, request);
  }

 private:
  static void refuse(const void* stream) {
    if (stream != nullptr) fail<Unsupported>("on an AMD GPU a semaphore cannot be put in a stream; pass none");
  }

  template <class Request>
  void control(const char* name, unsigned long number, Request& request) const {
    while (ioctl(node_.get(), number, &request) != 0)
      if (errno != EINTR && errno != EAGAIN) throw DriverError(name, std::strerror(errno));
  }

  OwnedDescriptor node_;
  Kind kind_;
  std::uint32_t handle_ = 0;
};

}  // namespace

std::unique_ptr<ExternalSemaphore> import_sync_object(ExternalSemaphore::Kind kind, int descriptor) {
  return std::make_unique<SyncObject>(kind, descriptor);
}

}  // namespace doorbell::hsa
