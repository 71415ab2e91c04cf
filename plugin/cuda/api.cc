#include "plugin/cuda/api.h"

#include <dlfcn.h>

#include "plugin/core/error.h"

namespace doorbell::cuda {

void* find_entry(const char* name) {
  static void* const library = [] {
    void* const opened = dlopen("libcuda.so.1", RTLD_NOW);
    if (opened == nullptr) fail("NVIDIA's driver is not installed ({})", dlerror());
    return opened;
  }();
  return dlsym(library, name);
}

const Api& api() {
  static const Api entries;
  return entries;
}

bool is_fault(Result result) {
  using enum Result;
  for (const Result fault : {memory_uncorrectable, link_uncorrectable, contained, illegal_address, launch_timeout,
                             failed_assertion, tensor_memory_leak, mps_client_terminated, external_device})
    if (result == fault) return true;
  return result >= hardware_stack_error && result <= launch_failed;
}

std::string describe(Result result) {
  const char* text = nullptr;
  if (api().error_string.unchecked(result, &text) == Result::success) return text;
  return fmt::format("error {}", static_cast<int>(result));
}

void raise(const char* call, Result result) {
  if (is_fault(result)) fail<DeviceFault>("{}: an earlier kernel faulted: {}", call, describe(result));
  throw DriverError(call, describe(result));
}

int device_attribute(int device, DeviceAttribute attribute) {
  int value = 0;
  return api().device_attribute.unless(Result::invalid_value, &value, attribute, device) ? value : 0;
}

}  // namespace doorbell::cuda
