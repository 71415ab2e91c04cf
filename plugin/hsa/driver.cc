#include "plugin/hsa/driver.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "plugin/core/error.h"
#include "plugin/hsa/backend.h"
#include "plugin/hsa/system.h"

namespace doorbell::hsa {
namespace {

/// ROCr reports every trouble with the kernel driver as a lack of resources, so this asks the device node.
void check_device_node() {
  const int node = open("/dev/kfd", O_RDWR | O_CLOEXEC);
  if (node >= 0) {
    close(node);
    return;
  }
  const int error = errno;
  if (error == ENOENT) fail("there is no /dev/kfd: the amdgpu driver is not loaded, or a container leaves it out");
  if (error == EACCES || error == EPERM)
    fail("no permission to open /dev/kfd: join the group that owns it, which is usually render");
  fail("/dev/kfd cannot be opened: {}", std::strerror(error));
}

class HsaDriver final : public Driver {
 public:
  HsaDriver() {
    const hsa_status_t status = api().init.entry();
    if (status == HSA_STATUS_ERROR_OUT_OF_RESOURCES) check_device_node();
    api().init.check(status);
    system_ = System::discover();
    if (!system_.gpus.empty()) return;
    if (const char* visible = std::getenv("ROCR_VISIBLE_DEVICES"))
      fail("ROCR_VISIBLE_DEVICES='{}' leaves no AMD GPU visible", visible);
    fail("ROCr finds no GPU that it supports and that the user may open in /dev/dri");
  }

  std::vector<DeviceInfo> devices() override {
    std::vector<DeviceInfo> infos;
    infos.reserve(system_.gpus.size());
    for (const Gpu& gpu : system_.gpus) infos.push_back(gpu.info);
    return infos;
  }

  std::unique_ptr<Backend> start(unsigned index) override {
    return std::make_unique<HsaBackend>(system_, system_.gpus.at(index));
  }

 private:
  System system_;
};

}  // namespace

std::unique_ptr<Driver> open_driver() { return std::make_unique<HsaDriver>(); }

}  // namespace doorbell::hsa
