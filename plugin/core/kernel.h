// What a compiler's launch convention implements.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "plugin/core/dispatch.h"
#include "plugin/core/memory.h"

namespace doorbell {

/// One launch, as the program asked for it.
struct LaunchRequest {
  static constexpr std::int64_t any = 0;
  static constexpr std::int64_t known_on_device = -1;

  /// A word per mapped or private variable, in the compiler's order.
  std::span<const std::uint64_t> arguments;
  /// Set in place of `arguments` by a caller that has put those words on the device already.
  DeviceAddress argument_table = 0;
  /// The kernel never writes the memory that the session copies in.
  bool only_reads_inputs = false;
  /// To the host's OpenMP runtime, the thread that will wait for the kernel is as good as a new one.
  bool may_use_calling_thread = false;

  std::int64_t teams = any;  ///< 1 for a region with no `teams`.
  std::int64_t thread_limit = any;
  std::uint64_t trip_count = 0;  ///< 0 where unknown.
  std::uint32_t dynamic_group_bytes = 0;
  /// The second and third dimensions of the teams and the threads, which only Clang's `ompx_bare` has.
  std::array<std::uint32_t, 2> more_teams{};
  std::array<std::uint32_t, 2> more_threads{};

  /// OpenACC's gangs, workers and vector length; 0 leaves one to the runtime. Null for OpenMP.
  const std::array<std::uint32_t, 3>* openacc_dimensions = nullptr;
};

/// The memories that a session lends to a launch.
class LaunchResources {
 public:
  /// The number of the queue that will run the kernel, for conventions that keep a Service per queue.
  virtual unsigned queue() const = 0;
  /// Device memory for stacks and arenas. It belongs to the queue, and holds whatever the last kernel left there.
  virtual DeviceAddress workspace(std::size_t bytes) = 0;
  /// Device memory that lasts until the session is complete.
  virtual DeviceAddress scratch(std::size_t bytes, std::size_t alignment) = 0;
  /// As `scratch`, holding a copy of `contents` by the time the kernel starts.
  virtual DeviceAddress upload(std::span<const std::byte> contents, std::size_t alignment) = 0;
  /// As `upload`, for the one table of a launch, which the kernel only reads.
  virtual DeviceAddress upload_table(std::span<const std::uint64_t> words) {
    return upload(std::as_bytes(words), alignof(std::uint64_t));
  }

 protected:
  ~LaunchResources() = default;
};

/// An offloaded region's code on one device.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// Followed by a zero.
  virtual std::string_view name() const = 0;
  /// Chooses the geometry and lays out the arguments. Core holds the queue's submission lock meanwhile, so this opens
  /// no session, and state kept per queue needs no lock. In steady state it allocates nothing.
  virtual void prepare(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const = 0;
  /// The gangs, workers and vector length that `prepare` chooses for these LaunchRequest::openacc_dimensions.
  virtual std::array<std::uint32_t, 3> openacc_geometry(const std::array<std::uint32_t, 3>& asked) const {
    return asked;
  }
  /// A bit for each argument that is known to be only read through, if it is a pointer.
  virtual std::uint32_t read_only_arguments() const { return 0; }
};

}  // namespace doorbell
