#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <string_view>

#include "plugin/core/error.h"
#include "plugin/core/module.h"

namespace doorbell {

/// What a kernel asks of the host while it runs: output, reverse offload, exit. One belongs to one queue, and lives
/// until the last kernel that named it there is complete. Core never calls one from two threads at once.
class Service {
 public:
  virtual ~Service() = default;

  /// Serves what is pending. Called over and over while the kernel runs, so finding nothing must be cheap.
  /// It may open sessions with Session::Urgency::bypass.
  virtual void poll() = 0;
  /// Called once the kernel is complete, or has faulted, before anyone is told. May throw or end the process.
  virtual void finish() = 0;
};

/// Kernels of one image may keep their launch's settings in device globals. Two such dispatches run at the same time
/// only if their keys are equal; core puts any other pair one after the other.
struct SharedState {
  static constexpr std::uint64_t unique = ~std::uint64_t{0};  ///< Equal to no key, itself included.

  const void* owner = nullptr;  ///< Null: the kernel shares nothing.
  std::uint64_t key = 0;
};

/// The shadow of a packet, on the launching thread's stack: a published packet belongs to the device and cannot be
/// read back. Whatever can fail has failed by the time this is filled.
struct KernelDispatch {
  static constexpr std::size_t max_argument_bytes = 4096;

  std::string_view name;  ///< For messages. Lives as long as the kernel.
  const Function* function = nullptr;
  std::array<std::uint32_t, 3> groups{1, 1, 1};
  std::array<std::uint32_t, 3> group_lanes{1, 1, 1};
  std::uint32_t dynamic_group_bytes = 0;  ///< Beyond the function's own.
  Service* service = nullptr;
  SharedState shared_state;

  /// The kernel may print through the driver, whose buffer must be flushed before the kernel counts as complete.
  bool prints = false;
  /// For the report: each thread of a parallel loop has a wave to itself, and works in one lane of it.
  bool lacks_simd = false;
  /// The function takes a device::Parcel that holds `arguments`, and so moves the batch's data and signals by itself.
  bool takes_envelope = false;
  bool only_reads_inputs = false;  ///< This and the next are as in LaunchRequest.
  bool may_use_calling_thread = false;
  /// There are more groups than the device holds at once, so what each group does as it starts and ends adds up.
  bool runs_in_waves = false;
  /// A resident dispatcher that can run this dispatch in place of a launch, and the function's number there.
  const Function* dispatcher = nullptr;
  std::uint32_t dispatcher_slot = 0;

  /// Laid out as the kernel reads them. May be longer than the function declares.
  std::size_t argument_bytes = 0;
  alignas(16) std::array<std::byte, max_argument_bytes> argument_storage;

  template <class T>
  void append(const T& argument) {
    append_bytes(&argument, sizeof argument, alignof(T));
  }

  void append_bytes(const void* bytes, std::size_t count, std::size_t alignment) {
    const std::size_t offset = round_up(argument_bytes, alignment);
    if (offset + count > max_argument_bytes) [[unlikely]]
      fail("the arguments of kernel {} exceed {} bytes", name, max_argument_bytes);
    std::memcpy(argument_storage.data() + offset, bytes, count);
    argument_bytes = offset + count;
  }

  std::span<const std::byte> arguments() const { return {argument_storage.data(), argument_bytes}; }
};

}  // namespace doorbell
