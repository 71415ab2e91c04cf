// A Clang offload image on a device.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "plugin/core/api.h"
#include "plugin/core/device.h"
#include "plugin/core/kernel.h"
#include "plugin/images/clang_code.h"

namespace doorbell {

/// Something that the host and the device both have, under one name.
struct ClangEntry {
  enum class Kind : std::uint8_t {
    kernel,
    variable,
    /// A function or a virtual table that device code reaches by its host address. The device's variable of this name
    /// holds the address of its own.
    indirect,
  };

  Kind kind;
  const char* name;
  const void* host;
  std::size_t bytes;
};

struct ClangLoadOptions {
  int device_number = 0;
  int device_count = 1;
  /// `requires unified_shared_memory`: the image's variables are then pointers to the host's, and are copied.
  bool shared_memory = false;
};

/// Loaded and ready, its constructors run. Destroying it waits for its kernels, runs its destructors and unloads it.
class DOORBELL_API ClangImage {
 public:
  ClangImage(Device& device, const ClangCode& code, std::span<const ClangEntry> entries,
             const ClangLoadOptions& options);
  ~ClangImage();

  /// These take the entry's place in `entries`. The kernel is null, or the address 0, if the device's linker has left
  /// the entry out.
  const Kernel* kernel(std::size_t entry) const;
  DeviceAddress address(std::size_t entry) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

}  // namespace doorbell
