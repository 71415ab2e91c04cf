#include "testsuite/unit/hsa/fixture.h"

#include <dlfcn.h>

#include <cstdlib>
#include <fstream>
#include <sstream>

#include "plugin/hsa/driver.h"
#include "testsuite/doorbell.dg/amd/support/watched-rocr.h"

namespace doorbell::hsa {
namespace {

/// The program links the simulator, which reads this when ROCr starts.
[[gnu::constructor]] void choose_libraries() {
  setenv("DOORBELL_DEVICE", "sim:gfx906,gfx906", 1);
  Dl_info watcher{};
  dladdr(dlsym(RTLD_DEFAULT, "watched_calls"), &watcher);
  setenv("HSA_RUNTIME_LIB", watcher.dli_fname, 1);
}

}  // namespace

std::string_view test_code_object() {
  static const std::string bytes =
      (std::ostringstream() << std::ifstream("testsuite/unit/hsa/kernels.hsaco").rdbuf()).str();
  return bytes;
}

TestGpu::TestGpu(unsigned index) : driver(open_driver()), backend(driver->start(index)) {
  const std::string_view code = test_code_object();
  module = backend->load({&code, 1});
}

TestGpu::~TestGpu() {
  queues_ = {};
  for (const auto& [kind, address] : allocations_) {
    try {
      backend->release(kind, address);
    } catch (const DriverError&) {
      EXPECT_NE(watched_failure(), nullptr);
    }
  }
}

Queue& TestGpu::queue(unsigned number) {
  if (!queues_[number]) queues_[number] = backend->create_queue(number);
  return *queues_[number];
}

DeviceAddress TestGpu::allocate(MemoryKind kind, std::size_t bytes) {
  return allocations_.emplace_back(kind, backend->allocate(kind, bytes)).second;
}

}  // namespace doorbell::hsa
