// The host device, behind a layer that counts what core asks of it and can make any of it fail.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "plugin/core/device.h"
#include "plugin/core/session.h"

namespace doorbell::test {

using Count = std::atomic<std::size_t>;

struct Probe {
  Count starts{0};
  Count queues{0};
  Count allocations{0};
  Count device_bytes{0};
  Count pinned_bytes{0};
  Count batches{0};
  Count transfers_in{0};
  Count engine_copies{0};
  Count follows{0};
  Count foreign_waits{0};
  Count early_query_reuses{0};

  /// Read as the device starts. Otherwise core treats it as it would a GPU.
  bool works_on_host = false;
  Count device_capacity{std::size_t{8} << 30};
  /// The driver call that brings this to zero throws.
  std::atomic<long> calls_until_failure{-1};
  std::atomic<bool> faulted{false};
};

class Rig {
 public:
  explicit Rig(std::size_t memory_bytes = std::size_t{8} << 30);
  ~Rig();

  Probe probe;
  std::unique_ptr<Driver> driver;
  Device device;
};

/// Runs `body` on the device, after `on_prepare` has had its say.
class TestKernel final : public Kernel {
 public:
  using Body = std::function<void(std::uint64_t argument)>;

  explicit TestKernel(Body body);
  std::string_view name() const override { return function_.name; }
  void prepare(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const override;
  void launch_in(Session& session, std::uint64_t argument = 0) const;
  void run_on(Device& device, std::uint64_t argument = 0) const;
  Fence detach_on(Device& device, Fence after = {}, std::uint64_t argument = 0) const;

  /// May change the kernel's argument.
  std::function<void(std::uint64_t& argument, LaunchResources&, KernelDispatch&)> on_prepare;
  bool may_use_calling_thread = true;

 private:
  Body body_;
  Function function_;
};

/// Keeps whoever passes it waiting until it is opened.
class Gate {
 public:
  void open() { open_ = true; }
  void pass() const;

 private:
  std::atomic<bool> open_{false};
};

/// Returns once `condition` holds, having called nothing of core's.
void await(const std::function<bool()>& condition);

using Bytes = std::vector<std::uint8_t>;
Bytes pattern(std::size_t size, unsigned seed);
/// Reads the host device's memory directly.
Bytes peek(DeviceAddress address, std::size_t size);

/// Calls of operator new, on any thread.
std::size_t heap_allocations();

}  // namespace doorbell::test
