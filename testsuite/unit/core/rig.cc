#include "testsuite/unit/core/rig.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <mutex>
#include <thread>

#include "plugin/host/driver.h"

namespace {

std::atomic<std::size_t> allocation_count{0};

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  allocation_count.fetch_add(1, std::memory_order_relaxed);
  if (void* const memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

namespace doorbell::test {
namespace {

void count_call(Probe& probe, const char* name) {
  if (probe.calls_until_failure > 0 && probe.calls_until_failure.fetch_sub(1) == 1)
    throw DriverError(name, "injected failure");
}

class ProbedQueue final : public Queue {
 public:
  ProbedQueue(Probe& probe, std::unique_ptr<Queue> queue) : probe_(probe), queue_(std::move(queue)) {}

  Ticket submit(const Batch& batch) override {
    count_call(probe_, "submit");
    ++probe_.batches;
    probe_.transfers_in += batch.in.size();
    return queue_->submit(batch);
  }
  Ticket copy(const Transfer& transfer, Route route) override {
    count_call(probe_, "copy");
    ++probe_.engine_copies;
    return queue_->copy(transfer, route);
  }
  Ticket copy_block(const BlockTransfer& transfer, Route route) override {
    count_call(probe_, "copy_block");
    ++probe_.engine_copies;
    return queue_->copy_block(transfer, route);
  }
  Ticket fill(DeviceRange range, std::uint8_t value) override {
    count_call(probe_, "fill");
    return queue_->fill(range, value);
  }
  void follow(unsigned queue, Ticket ticket) override {
    count_call(probe_, "follow");
    ++probe_.follows;
    queue_->follow(queue, ticket);
  }
  void leave_next_to_caller() override { queue_->leave_next_to_caller(); }
  void lend_thread(Ticket ticket) override { queue_->lend_thread(ticket); }
  bool reached(Ticket ticket) const override { return queue_->reached(ticket); }
  void sleep(Ticket ticket, std::chrono::nanoseconds limit) override {
    if (probe_.faulted) throw DeviceFault("kernel test_kernel: injected fault");
    queue_->sleep(ticket, limit);
  }
  bool time_next(unsigned query) override {
    if (unread_.at(query).exchange(true)) ++probe_.early_query_reuses;
    return queue_->time_next(query);
  }
  Interval read_interval(unsigned query) override {
    const Interval interval = queue_->read_interval(query);
    unread_.at(query) = false;
    return interval;
  }

 private:
  Probe& probe_;
  std::unique_ptr<Queue> queue_;
  std::array<std::atomic<bool>, max_queries> unread_{};
};

class ProbedBackend final : public Backend {
 public:
  ProbedBackend(Probe& probe, std::unique_ptr<Backend> backend) : probe_(probe), backend_(std::move(backend)) {}

  DeviceAddress allocate(MemoryKind kind, std::size_t bytes) override {
    count_call(probe_, "allocate");
    const std::lock_guard lock(mutex_);
    if (kind == MemoryKind::device && bytes > probe_.device_capacity - probe_.device_bytes) return 0;
    const DeviceAddress address = backend_->allocate(kind, bytes);
    ++probe_.allocations;
    held(kind) += sizes_[address] = bytes;
    return address;
  }
  void release(MemoryKind kind, DeviceAddress address) override {
    const std::lock_guard lock(mutex_);
    held(kind) -= sizes_.at(address);
    sizes_.erase(address);
    backend_->release(kind, address);
  }
  MemoryUsage memory_usage() override { return {probe_.device_capacity, probe_.device_capacity - probe_.device_bytes}; }
  bool works_on_host() const override { return probe_.works_on_host; }
  bool is_pinned(const void* host, std::size_t bytes) override {
    count_call(probe_, "is_pinned");
    return backend_->is_pinned(host, bytes);
  }
  std::unique_ptr<Module> load(std::span<const std::string_view> parts) override { return backend_->load(parts); }
  std::unique_ptr<Queue> create_queue(unsigned number) override {
    count_call(probe_, "create_queue");
    ++probe_.queues;
    return std::make_unique<ProbedQueue>(probe_, backend_->create_queue(number));
  }
  void await_foreign_work() override {
    count_call(probe_, "await_foreign_work");
    ++probe_.foreign_waits;
  }
  NativeHandles native_handles() override { return {}; }

 private:
  Count& held(MemoryKind kind) { return kind == MemoryKind::device ? probe_.device_bytes : probe_.pinned_bytes; }

  Probe& probe_;
  std::unique_ptr<Backend> backend_;
  std::mutex mutex_;
  std::map<DeviceAddress, std::size_t> sizes_;
};

class ProbedDriver final : public Driver {
 public:
  explicit ProbedDriver(Probe& probe) : probe_(probe) {}

  std::vector<DeviceInfo> devices() override { return driver_->devices(); }
  std::unique_ptr<Backend> start(unsigned index) override {
    count_call(probe_, "start");
    ++probe_.starts;
    return std::make_unique<ProbedBackend>(probe_, driver_->start(index));
  }

 private:
  Probe& probe_;
  std::unique_ptr<Driver> driver_ = host::open_driver();
};

DeviceInfo with_memory(DeviceInfo info, std::size_t bytes) {
  info.memory_bytes = bytes;
  return info;
}

void enter_kernel(const TestKernel::Body* body, std::uint64_t argument) { (*body)(argument); }

}  // namespace

Rig::Rig(std::size_t memory_bytes)
    : driver(std::make_unique<ProbedDriver>(probe)),
      device(*driver, 0, with_memory(driver->devices()[0], memory_bytes)) {
  probe.device_capacity = memory_bytes;
  GTEST_FLAG_SET(death_test_style, "threadsafe");
}

Rig::~Rig() = default;

TestKernel::TestKernel(Body body)
    : body_(std::move(body)),
      function_{.name = "test_kernel", .handle = reinterpret_cast<std::uint64_t>(&enter_kernel)} {}

void TestKernel::prepare(const LaunchRequest& request, LaunchResources& resources, KernelDispatch& dispatch) const {
  std::uint64_t argument = request.arguments[0];
  if (on_prepare) on_prepare(argument, resources, dispatch);
  dispatch.name = name();
  dispatch.function = &function_;
  dispatch.may_use_calling_thread = may_use_calling_thread;
  dispatch.append(address_of(&body_));
  dispatch.append(argument);
}

void TestKernel::launch_in(Session& session, std::uint64_t argument) const {
  session.launch(*this, {.arguments = {&argument, 1}});
}

void TestKernel::run_on(Device& device, std::uint64_t argument) const {
  Session session(device);
  launch_in(session, argument);
  session.run();
}

Fence TestKernel::detach_on(Device& device, Fence after, std::uint64_t argument) const {
  Session session(device);
  session.after(after);
  launch_in(session, argument);
  return session.detach();
}

void Gate::pass() const {
  await([this] { return open_.load(); });
}

void await(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::sleep_for(std::chrono::microseconds(200));
}

Bytes pattern(std::size_t size, unsigned seed) {
  // A prime period, so that a chunk in the wrong place never matches.
  constexpr std::size_t period = 4093;
  Bytes bytes(size);
  for (std::size_t index = 0; index < std::min(size, period); ++index)
    bytes[index] = ((index + 1) * (index + seed) * 2654435761U) >> 13;
  for (std::size_t start = period; start < size; start += period)
    std::memcpy(&bytes[start], bytes.data(), std::min(period, size - start));
  return bytes;
}

Bytes peek(DeviceAddress address, std::size_t size) {
  return {pointer_to<std::uint8_t>(address), pointer_to<std::uint8_t>(address + size)};
}

std::size_t heap_allocations() { return allocation_count; }

}  // namespace doorbell::test
