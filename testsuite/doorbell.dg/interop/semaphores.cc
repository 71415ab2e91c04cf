// The C++ wrappers, with a thread that plays a graphics driver by the same kernel calls that Mesa makes.
// { dg-do run }
// { dg-require { sim && !stock } }
// { dg-options "-I$srcdir/../plugin/interop/include -L$prefix/lib/doorbell -ldoorbell-interop" }
// { dg-options "-Wl,--allow-shlib-undefined" }
#include <libdrm/drm.h>
#include <sys/ioctl.h>

#include <doorbell/interop.hpp>
#include <thread>

#include "support/sharing.h"

namespace {

using doorbell::external::Memory;
using doorbell::external::Semaphore;

/// The graphics driver's side of a semaphore.
class SyncObject {
 public:
  SyncObject() : node_(open("/dev/dri/renderD128", O_RDWR)) {
    drm_syncobj_create request{};
    CHECK(ioctl(node_, DRM_IOCTL_SYNCOBJ_CREATE, &request) == 0);
    handle_ = request.handle;
  }

  doorbell_semaphore_handle export_as(doorbell_semaphore_type type) const {
    drm_syncobj_handle request{};
    request.handle = handle_;
    CHECK(ioctl(node_, DRM_IOCTL_SYNCOBJ_HANDLE_TO_FD, &request) == 0);
    return {type, request.fd, {}};
  }

  void signal(uint64_t point) const {
    drm_syncobj_timeline_array request{uint64_t(&handle_), uint64_t(&point), 1, 0};
    CHECK(ioctl(node_, DRM_IOCTL_SYNCOBJ_TIMELINE_SIGNAL, &request) == 0);
  }

  bool reaches(uint64_t point, int64_t deadline) const {
    drm_syncobj_timeline_wait request{};
    request.handles = uint64_t(&handle_);
    request.points = uint64_t(&point);
    request.timeout_nsec = deadline;
    request.count_handles = 1;
    request.flags = DRM_SYNCOBJ_WAIT_FLAGS_WAIT_FOR_SUBMIT;
    return ioctl(node_, DRM_IOCTL_SYNCOBJ_TIMELINE_WAIT, &request) == 0;
  }

 private:
  int node_;
  uint32_t handle_;
};

/// The two sides append digits to one number in turn, and nothing but the semaphore orders them.
void take_turns(const SyncObject& theirs) {
  constexpr uint64_t frames = 5, page = 4096;
  const doorbell_memory_handle buffer{DOORBELL_MEMORY_DMA_BUF, memfd_create("buffer", 0), page, 0, 0, {}};
  CHECK(ftruncate(buffer.fd, page) == 0);
  auto* their_number = static_cast<long*>(mmap(nullptr, page, PROT_READ | PROT_WRITE, MAP_SHARED, buffer.fd, 0));
  const Memory memory(0, buffer);
  long* number = memory.map<long>(1);
  const Semaphore semaphore(0, theirs.export_as(DOORBELL_SEMAPHORE_TIMELINE_FD));

  std::thread graphics([&] {
    for (uint64_t frame = 0; frame < frames; ++frame) {
      *their_number = *their_number * 10 + 1;
      theirs.signal(2 * frame + 1);
      CHECK(theirs.reaches(2 * frame + 2, INT64_MAX));
    }
  });
  for (uint64_t frame = 0; frame < frames; ++frame) {
    semaphore.wait(2 * frame + 1);
#pragma omp target nowait is_device_ptr(number)
    *number = *number * 10 + 2;
    semaphore.signal(2 * frame + 2);
  }
  graphics.join();
  CHECK(*their_number == 1212121212);
#pragma omp taskwait
}

void use_binary(const SyncObject& theirs) {
  const int descriptors = open_descriptors();
  Semaphore semaphore;
  for (int cycle = 0; cycle < 100; ++cycle) {
    semaphore = Semaphore(0, theirs.export_as(DOORBELL_SEMAPHORE_OPAQUE_FD));
    semaphore.signal();
    CHECK(theirs.reaches(0, 0));
    semaphore.wait();
    CHECK(!theirs.reaches(0, 0));
  }
  try {
    semaphore.wait(0, &semaphore);
    CHECK(false);
  } catch (const doorbell::external::Error& error) {
    CHECK(error.status() == DOORBELL_UNSUPPORTED && strstr(error.what(), "cannot be put in a stream") != nullptr);
  }
  const doorbell_semaphore stale = semaphore.get();
  semaphore = Semaphore();
  EXPECT(DOORBELL_INVALID, "has been destroyed", doorbell_signal_semaphore(stale, 0, nullptr));
  CHECK(open_descriptors() == descriptors);
}

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): that fails the test, with the message.
  require_device();
  take_turns(SyncObject());
  use_binary(SyncObject());
}
