#include "plugin/hsa/api.h"

#include <dlfcn.h>

#include <cstdlib>

#include "plugin/core/error.h"

namespace doorbell::hsa {

std::string describe(hsa_status_t status) {
  const char* text = nullptr;
  if (api().status_string.entry(status, &text) == HSA_STATUS_SUCCESS && text != nullptr) return text;
  return fmt::format("HSA status {:#x}", static_cast<unsigned>(status));
}

void refused(const char* call, hsa_status_t status) { throw DriverError(call, describe(status)); }

void* find_entry(void* library, const char* name, Need need) {
  void* entry = dlsym(library, name);
  if (entry == nullptr && need == Need::required) fail("the HSA runtime lacks {}; ROCr 5.2 or later is needed", name);
  return entry;
}

Api load_api() {
  const char* chosen = secure_getenv("HSA_RUNTIME_LIB");
  const bool is_chosen = chosen != nullptr && *chosen != '\0';
  void* library = dlopen(is_chosen ? chosen : "libhsa-runtime64.so.1", RTLD_LAZY);
  if (library == nullptr && is_chosen) fail("HSA_RUNTIME_LIB cannot be loaded: {}", dlerror());
  if (library == nullptr) fail("AMD's runtime, ROCr, cannot be loaded (Debian: libhsa-runtime64-1): {}", dlerror());
  return Api{library};
}

}  // namespace doorbell::hsa
