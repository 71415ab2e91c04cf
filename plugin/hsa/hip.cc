#include "plugin/hsa/hip.h"

#include <dlfcn.h>

#include <cstdlib>

#include "plugin/core/log.h"

namespace doorbell::hsa {
namespace {

/// The name without a version comes only with the headers. A program that links HIP has one of these loaded already.
void* open_hip() {
  if (const char* chosen = secure_getenv("HIP_RUNTIME_LIB"); chosen != nullptr && *chosen != '\0')
    return dlopen(chosen, RTLD_LAZY);
  for (const int mode : {RTLD_NOLOAD, 0})
    for (const char* name : {"libamdhip64.so", "libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"})
      if (void* library = dlopen(name, RTLD_LAZY | mode)) return library;
  return nullptr;
}

void* hip_library() {
  static void* const library = open_hip();
  return library;
}

/// Returns a hipError_t. These calls are too rare to be worth looking up ahead.
template <class... Args>
int try_hip(const char* name, Args... args) {
  constexpr int not_found = 500;
  auto* const entry = reinterpret_cast<int (*)(Args...)>(dlsym(hip_library(), name));
  return entry != nullptr ? entry(args...) : not_found;
}

template <class... Args>
void hip(const char* name, Args... args) {
  if (const int status = try_hip(name, args...)) throw DriverError(name, fmt::format("HIP error {}", status));
}

/// Makes a device this thread's current one in HIP until the end of the scope.
class ScopedDevice {
 public:
  explicit ScopedDevice(int device) {
    hip("hipGetDevice", &previous_);
    hip("hipSetDevice", device);
  }
  ScopedDevice(const ScopedDevice&) = delete;
  ~ScopedDevice() { try_hip("hipSetDevice", previous_); }

 private:
  int previous_ = 0;
};

class HipStream final : public SharedStream {
 public:
  HipStream() { hip("hipStreamCreate", &stream_); }
  ~HipStream() override { try_hip("hipStreamDestroy", stream_); }

  void* handle() const override { return stream_; }
  bool is_idle() override { return try_hip("hipStreamQuery", stream_) == 0; }
  void wait() override { hip("hipStreamSynchronize", stream_); }

 private:
  void* stream_ = nullptr;
};

}  // namespace

std::optional<ForeignView> hip_view(const DeviceInfo& device, bool with_stream) {
  // By address, since HIP_VISIBLE_DEVICES may number the GPUs otherwise than ROCr does.
  int number = 0;
  if (hip_library() == nullptr || try_hip("hipDeviceGetByPCIBusId", &number, device.pci_address.c_str()) != 0) {
    log(LogLevel::info, "interop uses HSA, because HIP is absent or does not see the GPU at {}", device.pci_address);
    return std::nullopt;
  }
  const ScopedDevice current(number);
  void* context = nullptr;
  hip("hipCtxGetCurrent", &context);
  return ForeignView{ForeignRuntime::hip,
                     {"hipDevice_t", std::intptr_t{number}},
                     {"hipCtx_t", context},
                     "hipStream_t",
                     with_stream ? std::make_unique<HipStream>() : nullptr};
}

}  // namespace doorbell::hsa
